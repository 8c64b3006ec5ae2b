#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lockstep/dtype.hpp"
#include "lockstep/error.hpp"
#include "lockstep/named.hpp"
#include "lockstep/shape.hpp"

namespace lockstep {
class LateElements;
}

#pragma GCC visibility push(default)

namespace lockstep {

/// Data on the host, in row-major order. Copies are cheap, and share their elements until one of
/// them is written to.
class Array {
 public:
  /// An `f32[0]` array.
  Array() = default;
  /// Zeros, or empty strings.
  Array(DType dtype, Shape shape);
  /// A copy of `values`, whose type gives the dtype: `Array({2, 2}, {1.f, 2.f, 3.f, 4.f})`.
  template <class T>
  Array(Shape shape, const std::vector<T>& values, Location where = Location::current())
      : Array(dtype_of<T>(), std::move(shape), values.size(), where) {
    std::copy(values.begin(), values.end(), mutable_values<T>().begin());
  }
  template <class T>
  Array(Shape shape, std::initializer_list<T> values, Location where = Location::current())
      : Array(std::move(shape), std::vector<T>(values), where) {}
  /// One value, with shape `{}`.
  template <class T>
  static Array scalar(T value) {
    Array result(dtype_of<T>(), Shape{});
    result.mutable_values<T>()[0] = std::move(value);
    return result;
  }

  /// The type of its elements, its shape, and their number.
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::int64_t elements() const { return elements_; }

  /// The elements, which must be stored as `T`. The span lasts as long as the array does.
  template <class T = float>
  [[nodiscard]] std::span<const T> values(Location where = Location::current()) const {
    require(dtype_of<T>(), where);
    return {static_cast<const T*>(data()), static_cast<std::size_t>(elements_)};
  }
  /// The elements, for writing. Ask again after the array has been copied.
  template <class T = float>
  std::span<T> mutable_values(Location where = Location::current()) {
    require(dtype_of<T>(), where);
    return {static_cast<T*>(unshare()), static_cast<std::size_t>(elements_)};
  }
  /// The memory of a numeric array.
  [[nodiscard]] std::span<const std::byte> memory() const;
  std::span<std::byte> mutable_memory();

  /// The element at a row-major position, whatever the numeric dtype.
  [[nodiscard]] double at(std::int64_t position, Location where = Location::current()) const;
  /// The only element of a numeric array.
  [[nodiscard]] double item(Location where = Location::current()) const;

  /// The same elements in another shape.
  [[nodiscard]] Array reshape(Shape shape, Location where = Location::current()) const;
  /// Another numeric dtype. Fractions are dropped; a value that does not fit is an error.
  [[nodiscard]] Array cast(DType dtype, Location where = Location::current()) const;
  /// Rows `begin` up to `end` of the first axis, without a copy.
  [[nodiscard]] Array rows(std::int64_t begin, std::int64_t end,
                           Location where = Location::current()) const;
  /// One row, without the first axis.
  [[nodiscard]] Array row(std::int64_t index, Location where = Location::current()) const;

  /// Whether dtype, shape and every bit are the same.
  bool operator==(const Array& other) const;

 private:
  friend class LateElements;
  friend struct detail::Access;

  Array(DType dtype, Shape shape, std::size_t count, Location where);
  void require(DType dtype, Location where) const;
  [[nodiscard]] const void* data() const;
  void* unshare();

  DType dtype_ = f32;
  Shape shape_{0};
  std::int64_t elements_ = 0;
  std::shared_ptr<void> data_;
  /// Set where the elements may still be on their way from a device.
  std::shared_ptr<LateElements> late_;
};

/// An example, a batch or a step's results.
using Arrays = Named<Array>;

/// Joins arrays along their first axis. Their dtypes and other axes must match.
Array concatenate(const std::vector<Array>& parts, Location where = Location::current());

/// Prints dtype, shape and the first few values.
std::ostream& operator<<(std::ostream& out, const Array& array);

}  // namespace lockstep

#pragma GCC visibility pop
