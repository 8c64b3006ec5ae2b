#include "models/resample.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/ops.hpp"

namespace lockstep::models {
namespace {

/// Keys's cubic with a = -1/2, which is also called Catmull-Rom's.
double cubic(double offset) {
  const double x = std::abs(offset);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// `[to, from]`: how much each new cell takes of each old one. When the grid shrinks, the filter
/// widens in proportion. At the edges it is cut off, and each row is scaled to a sum of 1.
Array resampling_matrix(std::int64_t from, std::int64_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  std::vector<float> matrix;
  std::vector<double> row(from);
  for (std::int64_t cell = 0; cell < to; ++cell) {
    const double center = step * (static_cast<double>(cell) + 0.5) - 0.5;
    double total = 0;
    for (std::int64_t old = 0; old < from; ++old) {
      row[old] = cubic((static_cast<double>(old) - center) / std::max(step, 1.0));
      total += row[old];
    }
    for (const double weight : row) matrix.push_back(static_cast<float>(weight / total));
  }
  return {{to, from}, matrix};
}

Tensor resample_rows(const Tensor& grid, std::int64_t rows) {
  const Shape& shape = grid.shape();
  if (shape[0] == rows) return grid;
  const Tensor matrix = constant(resampling_matrix(shape[0], rows));
  return reshape(matmul(matrix, reshape(grid, {shape[0], -1})), shape.with(0, rows));
}

}  // namespace

Tensor resample_grid(const Tensor& grid, Extent size) {
  const Tensor columns = transpose(resample_rows(grid, size.height), {1, 0, 2});
  return transpose(resample_rows(columns, size.width), {1, 0, 2});
}

}  // namespace lockstep::models
