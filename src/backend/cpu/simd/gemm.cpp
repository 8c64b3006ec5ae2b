// A matrix product for the shapes of a network, where one side is often a million rows and the
// others a few dozen. A block of B is packed into panels that stay in the L2 cache. Six rows of A
// stay in L1, and are read where they lie; only a transposed A is packed. A tile of six rows by one
// panel is summed in registers, against the limit of two multiply-adds a cycle.
#include "backend/cpu/simd/gemm.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {
namespace {

using Count = std::int64_t;

constexpr Count lanes = hn::MaxLanes(Tag<float>());
constexpr int tile_rows = 6;
/// As many as leave a register for each operand: AVX-512 has 32, and the others count on 16.
constexpr int panel_vectors = lanes == 16 ? 4 : 2;
constexpr Count panel_width = panel_vectors * lanes;
constexpr Count line = 16;
constexpr int unrolled = 4;

/// The most values of k, and the most floats, in a block of B.
struct Blocking {
  Count depth;
  Count floats;
};
constexpr Blocking plain_blocks{384, 64 << 10};
/// A transposed A is packed anew for each block across, and shares the cache with it.
constexpr Blocking transposed_blocks{192, 48 << 10};
/// The rows of it that are packed at once: three cache lines of each stored row.
constexpr Count packed_rows = 8 * tile_rows;
static_assert(plain_blocks.floats <= gemm_workspace &&
              transposed_blocks.floats + packed_rows * transposed_blocks.depth <= gemm_workspace);

Count round_up(Count count, Count unit) { return (count + unit - 1) / unit * unit; }

/// The size of the fewest equal blocks of at most `most`, in whole units.
Count block_size(Count count, Count most, Count unit) {
  if (count <= most) return count;
  const Count blocks = (count + most - 1) / most;
  return round_up((count + blocks - 1) / blocks, unit);
}

/// A panel is `depth` rows of whole vectors. Only the last of a block may be narrower.
Count width_of_panel(Count columns_left) {
  return std::min(panel_width, round_up(columns_left, lanes));
}

/// Fewer than `most` floats, for which neither a loop nor a call pays.
template <Count most = lanes>
HWY_INLINE void copy_few(const float* from, Count count, float* to) {
#pragma GCC unroll 15
  for (Count i = 0; i < most - 1; ++i) {
    if (i == count) return;
    to[i] = from[i];
  }
}

void pack_rows(const Matrix& b, Count depth, Count columns, float* HWY_RESTRICT panels) {
  const Tag<float> d;
  const Count whole = columns / panel_width * panel_width;
  const Count last_width = width_of_panel(columns - whole);
  for (Count k = 0; k < depth; ++k) {
    const float* row = b.data + k * b.stride;
    for (Count first = 0; first < whole; first += panel_width) {
      float* to = panels + first * depth + k * panel_width;
#pragma GCC unroll 4
      for (Count i = 0; i < panel_width; i += lanes) {
        if (i % line == 0) __builtin_prefetch(row + 4 * b.stride + first + i);
        hn::StoreU(hn::LoadU(d, row + first + i), d, to + i);
      }
    }
    float* to = panels + whole * depth + k * last_width;
    Count i = 0;
    for (; whole + i + lanes <= columns; i += lanes) {
      hn::StoreU(hn::LoadU(d, row + whole + i), d, to + i);
    }
    if (i == last_width) continue;
    hn::StoreU(hn::Zero(d), d, to + i);
    copy_few(row + whole + i, columns - whole - i, to + i);
  }
}

void pack_columns(const Matrix& b, Count depth, Count columns, float* HWY_RESTRICT panels) {
  for (Count first = 0; first < columns; first += panel_width) {
    const Count width = width_of_panel(columns - first);
    const Count present = std::min(width, columns - first);
    const float* from = b.data + first * b.stride;
    float* panel = panels + first * depth;
    for (Count i = 0; i + 4 <= present; i += 4) {
      for (Count k = 0; k + 4 <= depth; k += 4) {
        __builtin_prefetch(from + (i + 4 + k / 4 % 4) * b.stride + k);
        transpose_4x4(from + i * b.stride + k, b.stride, panel + k * width + i, width);
      }
    }
    for (Count i = 0; i < width; ++i) {
      for (Count k = i < present / 4 * 4 ? depth / 4 * 4 : 0; k < depth; ++k) {
        panel[k * width + i] = i < present ? from[i * b.stride + k] : 0;
      }
    }
  }
}

/// Lays a transposed A out as strips of six rows, in each of which k comes first.
void pack_strips(const Matrix& a, Count rows, Count depth, float* HWY_RESTRICT strips) {
  for (Count k = 0; k < depth; ++k) {
    const float* from = a.data + k * a.stride;
    for (Count i = 0; i < rows; i += line) __builtin_prefetch(from + 8 * a.stride + i);
    float* to = strips + k * tile_rows;
    Count first = 0;
    for (; first + tile_rows <= rows; first += tile_rows, to += depth * tile_rows) {
      std::memcpy(to, from + first, tile_rows * sizeof(float));
    }
    copy_few<tile_rows>(from + first, rows - first, to);
  }
}

/// Memory that is asked for a little at a time, so that it has arrived when it is packed.
struct Lookahead {
  const char* next = nullptr;
  /// Bytes for each `unrolled` values of k.
  Count step = 0;
};

struct Tile {
  const float* a;
  Count row_step;
  Count rows;
  const float* panel;
  Count columns;
  Count depth;
  float* out;
  Count out_stride;
  bool accumulate;
  std::array<Lookahead, 2>* ahead;
};

/// For a tile at an edge, whose sums have been spilled.
HWY_NOINLINE void store_part(const Tile& tile, const float* sums, Count width) {
  const Tag<float> d;
  for (Count row = 0; row < tile.rows; ++row) {
    float* out = tile.out + row * tile.out_stride;
    const float* from = sums + row * width;
    Count i = 0;
    for (; i + lanes <= tile.columns; i += lanes) {
      const Floats sum = hn::LoadU(d, from + i);
      hn::StoreU(tile.accumulate ? hn::Add(hn::LoadU(d, out + i), sum) : sum, d, out + i);
    }
    if (!tile.accumulate) copy_few(from + i, tile.columns - i, out + i);
    for (; tile.accumulate && i < tile.columns; ++i) out[i] += from[i];
  }
}

template <int vectors, Count k_step>
HWY_NOINLINE void multiply_tile(const Tile& tile) {
  const Tag<float> d;
  constexpr Count width = vectors * lanes;
  const float* rows[tile_rows];
  Floats sums[tile_rows][vectors];
#pragma GCC unroll 6
  for (int row = 0; row < tile_rows; ++row) {
    // Past the edge, the last row is summed again and then dropped.
    const Count present = std::min<Count>(row, tile.rows - 1);
    rows[row] = tile.a + present * tile.row_step;
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) {
      sums[row][i] = hn::Zero(d);
      __builtin_prefetch(tile.out + present * tile.out_stride + i * lanes, 1);
    }
  }
  const float* panel = tile.panel;
  Count k = 0;
  const auto add_next = [&]() __attribute__((always_inline)) {
    Floats b[vectors];
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) b[i] = hn::LoadU(d, panel + i * lanes);
#pragma GCC unroll 6
    for (int row = 0; row < tile_rows; ++row) {
      const Floats a = hn::Set(d, rows[row][k]);
#pragma GCC unroll 4
      for (int i = 0; i < vectors; ++i) sums[row][i] = hn::MulAdd(a, b[i], sums[row][i]);
    }
    k += k_step;
    panel += width;
  };
  auto [in_a, in_b] = *tile.ahead;
  for (Count rounds = tile.depth / unrolled; rounds > 0; --rounds) {
    if constexpr (k_step == tile_rows) {
      __builtin_prefetch(in_a.next += in_a.step, 0, 2);
      __builtin_prefetch(in_b.next += in_b.step, 0, 2);
    }
#pragma GCC unroll 4
    for (int i = 0; i < unrolled; ++i) add_next();
  }
  for (Count rest = tile.depth % unrolled; rest > 0; --rest) add_next();
  if constexpr (k_step == tile_rows) *tile.ahead = {in_a, in_b};
  const bool whole = tile.rows == tile_rows && tile.columns == width;
  float spilled[tile_rows * width];
  float* out = whole ? tile.out : spilled;
  const Count stride = whole ? tile.out_stride : width;
  const bool accumulate = whole && tile.accumulate;
#pragma GCC unroll 6
  for (int row = 0; row < tile_rows; ++row, out += stride) {
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) {
      const Floats sum = sums[row][i];
      hn::StoreU(accumulate ? hn::Add(hn::LoadU(d, out + i * lanes), sum) : sum, d,
                 out + i * lanes);
    }
  }
  if (!whole) store_part(tile, spilled, width);
}

template <Count k_step, int vectors = panel_vectors>
HWY_INLINE void multiply_narrowest(const Tile& tile) {
  if constexpr (vectors > 1) {
    if (tile.columns <= (vectors - 1) * lanes) return multiply_narrowest<k_step, vectors - 1>(tile);
  }
  multiply_tile<vectors, k_step>(tile);
}

/// One strip of rows times a packed block. Between tiles, it asks for the strip that comes next.
template <Count k_step>
void multiply_strip(Tile tile, Count columns) {
  const Count share =
      columns <= panel_width
          ? tile.depth
          : round_up(tile.depth * panel_width / round_up(columns, panel_width) + 1, line);
  for (Count first = 0, fetched = 0; first < columns; first += panel_width) {
    if constexpr (k_step == 1) {
      for (const Count end = std::min(fetched + share, tile.depth); fetched < end;
           fetched += line) {
        for (int row = tile_rows; row < 2 * tile_rows; ++row) {
          __builtin_prefetch(tile.a + row * tile.row_step + fetched, 0, 2);
        }
      }
    }
    tile.columns = std::min(panel_width, columns - first);
    multiply_narrowest<k_step>(tile);
    tile.panel += panel_width * tile.depth;
    tile.out += panel_width;
  }
}

/// `block.b` has been packed into `panels`.
void multiply_block(const Gemm& block, const float* panels, float* strips,
                    std::array<Lookahead, 2>& ahead) {
  const Matrix& a = block.a;
  Tile tile{nullptr, 1, 0, panels, 0, block.k, nullptr, block.out_stride, block.accumulate, &ahead};
  for (Count row = 0; row < block.m; row += tile_rows) {
    tile.rows = std::min<Count>(tile_rows, block.m - row);
    tile.out = block.out + row * block.out_stride;
    if (a.transposed) {
      if (row % packed_rows == 0) {
        pack_strips(a.from(row, 0), std::min(packed_rows, block.m - row), block.k, strips);
      }
      tile.a = strips + row % packed_rows / tile_rows * tile_rows * block.k;
      multiply_strip<tile_rows>(tile, block.n);
    } else {
      tile.a = a.from(row, 0).data;
      tile.row_step = a.stride;
      multiply_strip<1>(tile, block.n);
    }
  }
}

/// The `depth` stored rows after the present ones, spread over the tiles of a whole product.
Lookahead look_ahead(const Gemm& product, const Matrix& present, Count used, Count depth) {
  if (!product.a.transposed || depth == product.k)
    return {reinterpret_cast<const char*>(present.data), 0};
  const Count tiles =
      round_up(product.m, tile_rows) / tile_rows * round_up(product.n, panel_width) / panel_width;
  const Count step = std::min<Count>(present.stride * unrolled * sizeof(float) / tiles + 1, 64);
  return {reinterpret_cast<const char*>(present.data + depth * present.stride),
          present.stride <= used ? step : 0};
}

}  // namespace

void multiply(const Gemm& product, float* workspace) {
  const Blocking most = product.a.transposed ? transposed_blocks : plain_blocks;
  const Count depth = block_size(product.k, most.depth, 1);
  const Count width =
      block_size(product.n, most.floats / depth / panel_width * panel_width, panel_width);
  for (Count k = 0; k < product.k; k += depth) {
    std::array ahead = {look_ahead(product, product.a.from(0, k), product.m, depth),
                        look_ahead(product, product.b.from(k, 0), product.n, depth)};
    for (Count column = 0; column < product.n; column += width) {
      const Gemm block{product.m,
                       std::min(width, product.n - column),
                       std::min(depth, product.k - k),
                       product.a.from(0, k),
                       product.b.from(k, column),
                       product.out + column,
                       product.out_stride,
                       product.accumulate || k > 0};
      (block.b.transposed ? pack_columns : pack_rows)(block.b, block.k, block.n, workspace);
      multiply_block(block, workspace, workspace + most.floats, ahead);
    }
  }
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::backend::cpu::simd {

HWY_EXPORT(multiply);

void multiply(const Gemm& product, float* workspace) {
  HWY_DYNAMIC_DISPATCH(multiply)(product, workspace);
}

}  // namespace lockstep::backend::cpu::simd
#endif
