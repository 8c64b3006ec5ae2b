#pragma once

#include <numeric>

#include "backend/cpu/loop/loop.hpp"

namespace lockstep::backend::cpu {

/// Lanes in a tile: a dozen of them, 2 KiB each, leave room for the streams in a 32 KiB L1 cache.
constexpr std::int64_t tile_lanes = 512;

/// Cuts a loop's last two axes into tiles: several whole rows, or a part of one. So a tile is
/// always one run of a row-major value.
struct Tiling {
  explicit Tiling(const std::vector<std::int64_t>& dims)
      : all_rows(dims[dims.size() - 2]),
        all_columns(dims.back()),
        rows(std::clamp<std::int64_t>(tile_lanes / all_columns, 1, all_rows)),
        columns(std::min(all_columns,
                         ceil_div(all_columns, ceil_div(all_columns, tile_lanes) * simd::widest) *
                             simd::widest)),
        grid(dims) {
    // A tile of whole vectors can be read and written where it lies.
    const std::int64_t whole = simd::vector_lanes() / std::gcd(simd::vector_lanes(), columns);
    if (rows > whole && rows < all_rows) rows -= rows % whole;
    grid[grid.size() - 2] = ceil_div(all_rows, rows);
    grid.back() = ceil_div(all_columns, columns);
  }

  /// How a layout is walked: from tile to tile, and inside one.
  struct Walk {
    std::int64_t offset;
    std::vector<std::int64_t> grid_strides;
    std::int64_t row_stride;
    std::int64_t column_stride;
    /// Whether a tile's elements follow one another in memory.
    bool dense;

    [[nodiscard]] std::int64_t at(const std::int64_t* tile) const {
      return std::inner_product(grid_strides.begin(), grid_strides.end(), tile, offset);
    }
  };

  [[nodiscard]] Walk walk(const Layout& layout) const {
    const std::size_t last = layout.strides.size() - 1;
    Walk result{layout.offset, layout.strides, layout.strides[last - 1], layout.strides[last],
                false};
    result.grid_strides[last - 1] *= rows;
    result.grid_strides[last] *= columns;
    result.dense =
        (columns == 1 || result.column_stride == 1) && (rows == 1 || result.row_stride == columns);
    return result;
  }

  std::int64_t all_rows;
  std::int64_t all_columns;
  /// The size of a tile that is not at an edge.
  std::int64_t rows;
  std::int64_t columns;
  /// The number of tiles along each axis.
  std::vector<std::int64_t> grid;
};

}  // namespace lockstep::backend::cpu
