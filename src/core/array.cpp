#include "lockstep/array.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/handles.hpp"
#include "core/late_elements.hpp"
#include "core/types.hpp"

namespace lockstep {
namespace {

/// Calls `fn` with a value of the type that stores a numeric dtype.
template <class Fn>
auto with_element_type(DType dtype, Fn fn) {
  switch (dtype) {
    case f32: return fn(float{});
    case i32: return fn(std::int32_t{});
    case u32: return fn(std::uint32_t{});
    case u8: return fn(std::uint8_t{});
    case boolean: return fn(bool{});
    case i64: return fn(std::int64_t{});
    case bf16:  // No array has it.
    case bytes: break;
  }
  fail(ErrorKind::wrong_type, "this needs numbers, but got an array of strings.",
       Hint("Decode or convert the feature first."));
}

/// The deleter that marks memory as another's.
struct Borrowed {
  void operator()(void* /*memory*/) { owner.reset(); }
  std::shared_ptr<const void> owner;
};

std::size_t stored_size(DType dtype) {
  return dtype == bytes ? sizeof(std::string) : element_size(dtype);
}

std::shared_ptr<void> make_storage(DType dtype, std::int64_t count) {
  require_user_dtype("an array", dtype);
  if (dtype == bytes) {
    auto strings = std::make_shared<std::vector<std::string>>(count);
    return {strings, strings->data()};
  }
  const std::size_t size = count * element_size(dtype);
  auto storage = allocate(size);
  std::memset(storage.get(), 0, size);
  return storage;
}

void copy_elements(const Array& from, Array& to, std::int64_t position) {
  if (from.dtype() == bytes) {
    std::ranges::copy(from.values<std::string>(),
                      to.mutable_values<std::string>().begin() + position);
  } else {
    std::ranges::copy(from.memory(),
                      to.mutable_memory().data() + position * element_size(to.dtype()));
  }
}

template <class To, class From>
To convert_checked(From value) {
  if constexpr (std::is_integral_v<To> && !std::is_same_v<To, bool> && !std::is_same_v<To, From>) {
    const double whole = std::trunc(static_cast<double>(value));
    if (!(whole >= static_cast<double>(std::numeric_limits<To>::min()) &&
          whole < static_cast<double>(std::numeric_limits<To>::max()) + 1)) {
      fail(ErrorKind::bad_data, "the value {} does not fit in {}.", value,
           to_string(dtype_of<To>()));
    }
  }
  return static_cast<To>(value);
}

}  // namespace

Array::Array(DType dtype, Shape shape)
    : dtype_(dtype),
      shape_(std::move(shape)),
      elements_(shape_.elements()),
      data_(make_storage(dtype, elements_)) {}

Array::Array(DType dtype, Shape shape, std::size_t count, Location where) {
  const CallSite site(where);
  if (shape.elements() != static_cast<std::int64_t>(count)) {
    fail("the shape {} needs {} values, but got {}.", to_string(shape), shape.elements(), count);
  }
  *this = Array(dtype, std::move(shape));
}

void Array::require(DType dtype, Location where) const {
  if (dtype == dtype_) return;
  const CallSite site(where);
  fail(ErrorKind::wrong_type, "{} was read as {}.", to_string(type_of(*this)), to_string(dtype),
       Hint("Use its own element type, or cast() it first."));
}

const void* Array::data() const {
  if (late_) late_->wait();
  return data_.get();
}

void* Array::unshare() {
  if (late_) late_->wait();
  late_.reset();
  if (data_.use_count() > 1 || std::get_deleter<Borrowed>(data_) != nullptr) {
    Array copy(dtype_, shape_);
    copy_elements(*this, copy, 0);
    data_ = std::move(copy.data_);
  }
  return data_.get();
}

std::span<const std::byte> Array::memory() const {
  return {static_cast<const std::byte*>(data()), elements_ * element_size(dtype_)};
}

std::span<std::byte> Array::mutable_memory() {
  return {static_cast<std::byte*>(unshare()), elements_ * element_size(dtype_)};
}

double Array::at(std::int64_t position, Location where) const {
  const CallSite site(where);
  if (position < 0 || position >= elements_) {
    fail(ErrorKind::out_of_range, "there is no element {} in {}.", position,
         to_string(type_of(*this)));
  }
  return with_element_type(
      dtype_, [&]<class T>(T) { return static_cast<double>(this->values<T>()[position]); });
}

double Array::item(Location where) const {
  const CallSite site(where);
  if (elements_ != 1) {
    fail("item() needs one element, but got {}.", to_string(type_of(*this)),
         Hint("Use at() or values()."));
  }
  return at(0);
}

Array Array::reshape(Shape shape, Location where) const {
  const CallSite site(where);
  if (shape.elements() != elements_) {
    fail("cannot reshape {} to {}.", to_string(type_of(*this)), to_string(shape));
  }
  Array result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Array Array::cast(DType dtype, Location where) const {
  if (dtype == dtype_) return *this;
  const CallSite site(where);
  Array result(dtype, shape_);
  with_element_type(dtype_, [&]<class From>(From) {
    with_element_type(dtype, [&]<class To>(To) {
      std::ranges::transform(this->values<From>(), result.mutable_values<To>().begin(),
                             convert_checked<To, From>);
    });
  });
  return result;
}

Array Array::rows(std::int64_t begin, std::int64_t end, Location where) const {
  const CallSite site(where);
  if (shape_.rank() == 0 || begin < 0 || end < begin || end > shape_[0]) {
    fail(ErrorKind::out_of_range, "there are no rows {} up to {} in {}.", begin, end,
         to_string(type_of(*this)));
  }
  const std::int64_t width = shape_.row().elements();
  Array result = *this;
  result.shape_ = shape_.with(0, end - begin);
  result.elements_ = (end - begin) * width;
  result.data_ = {data_,
                  static_cast<std::byte*>(data_.get()) + begin * width * stored_size(dtype_)};
  return result;
}

Array Array::row(std::int64_t index, Location where) const {
  Array result = rows(index, index + 1, where);
  result.shape_ = shape_.row();
  return result;
}

bool Array::operator==(const Array& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (dtype_ == bytes)
    return std::ranges::equal(values<std::string>(), other.values<std::string>());
  return std::ranges::equal(memory(), other.memory());
}

Array borrowed_array(const Type& type, const void* memory, std::shared_ptr<const void> owner) {
  return detail::Access::array<Array>(
      type.dtype, type.shape,
      std::shared_ptr<void>(const_cast<void*>(memory), Borrowed{std::move(owner)}));
}

Array concatenate(const std::vector<Array>& parts, Location where) {
  const CallSite site(where);
  if (parts.empty()) fail("concatenate needs at least one array.");
  const Array& first = parts.front();
  std::int64_t rows = 0;
  for (const Array& part : parts) {
    if (part.dtype() != first.dtype() || part.shape().row() != first.shape().row()) {
      fail("cannot concatenate {} and {}.", to_string(type_of(first)), to_string(type_of(part)));
    }
    rows += part.shape()[0];
  }
  Array result(first.dtype(), first.shape().with(0, rows));
  std::int64_t position = 0;
  for (const Array& part : parts) {
    copy_elements(part, result, position);
    position += part.elements();
  }
  return result;
}

std::ostream& operator<<(std::ostream& out, const Array& array) {
  constexpr std::int64_t most_values = 16;
  constexpr std::size_t most_characters = 40;
  out << to_string(type_of(array)) << " {";
  for (std::int64_t i = 0; i < std::min(array.elements(), most_values); ++i) {
    if (i > 0) out << ", ";
    if (array.dtype() == bytes) {
      out << '"' << array.values<std::string>()[i].substr(0, most_characters) << '"';
    } else if (array.dtype() == f32) {
      out << fmt::format("{}", array.values()[i]);
    } else {
      out << fmt::format("{:.0f}", array.at(i));
    }
  }
  return out << (array.elements() > most_values ? ", ...}" : "}");
}

}  // namespace lockstep
