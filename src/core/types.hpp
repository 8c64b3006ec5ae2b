#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/array.hpp"

namespace lockstep {

/// What the library knows of a dtype.
struct DTypeTraits {
  DType dtype;
  std::string_view name;
  /// The bytes in one element, or 0 where elements are strings.
  std::size_t size;
  /// Gradients flow through floats, and through nothing else.
  bool is_float = false;
  /// An `Array` may have it, and a step may not.
  bool is_host_only = false;
  /// A pass may give it to a node, and a user may not ask for it.
  bool is_compiled_only = false;
};

/// In the order of `DType`.
inline constexpr std::array<DTypeTraits, 8> dtype_traits = {{
    {.dtype = f32, .name = "f32", .size = 4, .is_float = true},
    {.dtype = i32, .name = "i32", .size = 4},
    {.dtype = u32, .name = "u32", .size = 4},
    {.dtype = u8, .name = "u8", .size = 1},
    {.dtype = boolean, .name = "bool", .size = 1},
    {.dtype = i64, .name = "i64", .size = 8, .is_host_only = true},
    {.dtype = bytes, .name = "bytes", .size = 0, .is_host_only = true},
    {.dtype = bf16, .name = "bf16", .size = 2, .is_float = true, .is_compiled_only = true},
}};

constexpr const DTypeTraits& traits_of(DType dtype) {
  return dtype_traits.at(static_cast<std::size_t>(dtype));
}

constexpr bool is_float(DType dtype) { return traits_of(dtype).is_float; }

/// Fails for a dtype that only compiled steps have. `what` is what was asked for: "an array".
void require_user_dtype(std::string_view what, DType dtype);

/// A dtype and a shape: all that is known of a value before a step runs.
struct Type {
  DType dtype = f32;
  Shape shape;

  [[nodiscard]] std::size_t byte_size() const;
  bool operator==(const Type&) const = default;
};

inline Type type_of(const Array& array) { return {array.dtype(), array.shape()}; }

/// "f32[32, 2048]".
std::string to_string(const Type& type);

/// The bytes in one element of a numeric dtype.
std::size_t element_size(DType dtype);

/// The inverse of `to_string(DType)`.
DType parse_dtype(std::string_view name);

/// Turns an axis that may count from the end into one from 0 to `shape.rank()` - 1.
int resolve_axis(int axis, const Shape& shape);

/// The distance in elements between neighbours on each axis of a row-major array.
std::vector<std::int64_t> row_major_strides(const Shape& shape);

/// An array of numbers on memory that `owner` keeps alive. A write goes to a copy.
Array borrowed_array(const Type& type, const void* memory, std::shared_ptr<const void> owner);

/// Uninitialised memory, from 1 KiB on at a cache line's boundary. Running out is an Error.
std::shared_ptr<void> allocate(std::size_t size);

}  // namespace lockstep
