#include "casters.hpp"

#include "core/types.hpp"

namespace lockstep::python {
namespace {

struct NumPyType {
  DType dtype;
  const char* name;
  nb::dlpack::dtype code;
};

constexpr std::array<NumPyType, 6> numpy_types = {{{f32, "float32", nb::dtype<float>()},
                                                   {i32, "int32", nb::dtype<std::int32_t>()},
                                                   {u32, "uint32", nb::dtype<std::uint32_t>()},
                                                   {u8, "uint8", nb::dtype<std::uint8_t>()},
                                                   {boolean, "bool", nb::dtype<bool>()},
                                                   {i64, "int64", nb::dtype<std::int64_t>()}}};

const NumPyType& numpy_type(DType dtype) {
  return *std::ranges::find(numpy_types, dtype, &NumPyType::dtype);
}

}  // namespace

const char* numpy_name(DType dtype) { return dtype == bytes ? "object" : numpy_type(dtype).name; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* const found = std::ranges::find(numpy_types, name, &NumPyType::name);
  return found != numpy_types.end() ? std::optional(found->dtype) : std::nullopt;
}

std::optional<Array> array_from(nb::handle object) {
  if (std::pair<Shape, std::vector<nb::bytes>> strings; nb::isinstance<nb::tuple>(object)) {
    if (!nb::try_cast(object, strings) || strings.first.elements() != std::ssize(strings.second))
      return std::nullopt;
    Array array(bytes, strings.first);
    std::ranges::transform(
        strings.second, array.mutable_values<std::string>().begin(),
        [](const nb::bytes& each) { return std::string(each.c_str(), each.size()); });
    return array;
  }
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> numbers;
  if (!nb::try_cast(object, numbers, false)) return std::nullopt;
  const auto* const type = std::ranges::find(numpy_types, numbers.dtype(), &NumPyType::code);
  if (type == numpy_types.end()) return std::nullopt;
  const Shape shape = std::vector(numbers.shape_ptr(), numbers.shape_ptr() + numbers.ndim());
  return borrowed_array({type->dtype, shape}, numbers.data(), hold(object));
}

nb::object to_python(Array array) {
  if (array.dtype() == bytes) {
    nb::list strings;
    for (const std::string& each : array.values<std::string>())
      strings.append(nb::bytes(each.data(), each.size()));
    return nb::make_tuple(array.shape(), strings);
  }
  auto* const kept = new Array(std::move(array));
  const nb::capsule owner(kept, [](void* each) noexcept { delete static_cast<Array*>(each); });
  const std::vector<std::size_t> shape(kept->shape().begin(), kept->shape().end());
  return nb::ndarray<nb::numpy>(kept->mutable_memory().data(), shape.size(), shape.data(), owner,
                                nullptr, numpy_type(kept->dtype()).code)
      .cast();
}

Array own_copy(Array array) {
  if (array.dtype() != bytes) array.mutable_memory();
  return array;
}

}  // namespace lockstep::python
