#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lockstep/array.hpp"

// Plain loops in double, that share no code with any back end.
namespace lockstep::conformance {

/// An array of any dtype of a step, held as doubles: they represent each of them exactly.
struct Values {
  Values(DType dtype, Shape shape);
  explicit Values(const Array& array);

  [[nodiscard]] Array to_array() const;

  DType dtype;
  Shape shape;
  std::vector<double> data;
};

using Index = std::vector<std::int64_t>;

/// Calls `visit` with each index of a shape, in row-major order.
void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit);

/// The row-major position of an index, under NumPy's broadcasting.
std::int64_t position_in(const Shape& shape, const Index& index);

Values tabulate(DType dtype, const Shape& shape, const std::function<double(const Index&)>& value);

/// Applies `value` to the operands' elements, broadcast against one another.
Values zip(DType dtype, const std::vector<Values>& operands,
           const std::function<double(const double*)>& value);

/// Applies `value` to each run of elements along `axes`, which stay with size 1.
Values fold(const Values& x, const std::vector<int>& axes,
            const std::function<double(const std::vector<double>&)>& value);

/// The low bits of an integer, as a value of `dtype`.
double wrap(std::uint64_t bits, DType dtype);

/// The two's complement of a whole number.
inline std::uint64_t bits_of(double value) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
}

/// NaN wins.
double larger(double a, double b);
double smaller(double a, double b);

}  // namespace lockstep::conformance
