#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/array.hpp"

namespace lockstep {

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

/// Uninitialised memory, from 1 KiB on at a cache line's boundary. Running out is an Error.
std::shared_ptr<void> allocate(std::size_t size);

}  // namespace lockstep
