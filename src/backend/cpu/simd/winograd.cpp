// Winograd's tile transforms, a vector of channels at a time. Each is T x T^t for a small constant
// matrix T, unrolled with its zeros left out. They run against the rate of vector loads and stores.
#include "backend/cpu/simd/winograd.hpp"

#include <array>
#include <utility>

#include "core/unreachable.hpp"

#ifndef LOCKSTEP_WINOGRAD_MATRICES
#define LOCKSTEP_WINOGRAD_MATRICES
namespace lockstep::backend::cpu::simd {
namespace {

struct Coefficients {
  int rows;
  int columns;
  std::array<std::array<double, 6>, 6> at{};
};

constexpr Coefficients transposed(const Coefficients& matrix) {
  Coefficients result{matrix.columns, matrix.rows};
  for (int i = 0; i < matrix.rows; ++i) {
    for (int j = 0; j < matrix.columns; ++j) result.at[j][i] = matrix.at[i][j];
  }
  return result;
}

/// Toom and Cook's construction: evaluate at m + 1 points and at infinity, and interpolate. The
/// points for m = 4 lie closer to 1 than the usual 1 and 2, which keeps the rounding smaller.
constexpr Coefficients coefficients(int m, Transform transform) {
  const std::array<double, 5> points =
      m == 2 ? std::array<double, 5>{0, 1, -1} : std::array<double, 5>{0, 0.625, -0.625, 1.5, -1.5};
  const int last = m + 1;
  Coefficients input{m + 2, m + 2};
  Coefficients kernel{m + 2, 3};
  Coefficients powers{m + 2, m};
  for (int row = 0; row <= last; ++row) {
    // The polynomial that is zero at every other point, and its value at this one.
    auto& polynomial = input.at[row];
    polynomial[0] = 1;
    double value = 1;
    for (int other = 0; other < last; ++other) {
      if (other == row) continue;
      for (int i = last; i >= 0; --i) {
        polynomial[i] = (i > 0 ? polynomial[i - 1] : 0) - points[other] * polynomial[i];
      }
      if (row < last) value *= points[row] - points[other];
    }
    double power = 1;
    for (int i = 0; row < last && i < 4; ++i, power *= points[row]) {
      kernel.at[row][i] = power / value;
      powers.at[row][i] = power;
    }
  }
  kernel.at[last][2] = 1;
  powers.at[last][m - 1] = 1;
  switch (transform) {
    case Transform::input: return input;
    case Transform::kernel: return kernel;
    case Transform::output: return transposed(powers);
    case Transform::output_adjoint: return powers;
    case Transform::kernel_adjoint: return transposed(kernel);
  }
  unreachable();
}

template <int m, Transform transform>
constexpr Coefficients matrix_of = coefficients(m, transform);

}  // namespace
}  // namespace lockstep::backend::cpu::simd
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Columns up to `column` of one row of the matrix, times as many vectors at `offset` in `from`.
template <int m, Transform transform, int row, int column, class D>
HWY_INLINE hn::Vec<D> combine(D d, const float* const* from, std::int64_t offset) {
  constexpr auto& factors = matrix_of<m, transform>.at[row];
  constexpr auto factor = static_cast<float>(factors[column]);
  constexpr bool is_first = [] {
    for (int i = 0; i < column; ++i) {
      if (matrix_of<m, transform>.at[row][i] != 0) return false;
    }
    return true;
  }();
  if constexpr (factor == 0) {
    return combine<m, transform, row, column - 1>(d, from, offset);
  } else {
    const auto x = hn::LoadU(d, from[column] + offset);
    if constexpr (is_first) {
      return factor == 1 ? x : hn::Mul(hn::Set(d, factor), x);
    } else {
      const auto rest = combine<m, transform, row, column - 1>(d, from, offset);
      if (factor == 1) return hn::Add(rest, x);
      return factor == -1 ? hn::Sub(rest, x) : hn::MulAdd(hn::Set(d, factor), x, rest);
    }
  }
}

/// The matrix times one line of a tile.
template <int m, Transform transform, class D, int... rows>
HWY_INLINE void map_line(D d, const float* const* from, float* const* to, std::int64_t offset,
                         std::integer_sequence<int, rows...> /*rows*/) {
  constexpr int last = matrix_of<m, transform>.columns - 1;
  // All results first, so that each operand is loaded once.
  const hn::Vec<D> results[] = {combine<m, transform, rows, last>(d, from, offset)...};
  (hn::StoreU(results[rows], d, to[rows] + offset), ...);
}

template <int m, Transform transform>
void map_tile(const float* const* from, float* const* to, std::int64_t channels) {
  constexpr int in = matrix_of<m, transform>.columns;
  constexpr int out = matrix_of<m, transform>.rows;
  constexpr auto rows = std::make_integer_sequence<int, out>();
  // Each line is done for a whole block of channels, which keeps its pointers in registers.
  constexpr std::int64_t block = 64;
  HWY_ALIGN float half[out * in][block];
  const hn::CappedTag<float, 16> d;
  const hn::CappedTag<float, 1> single;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  for (std::int64_t first = 0; first < channels; first += block) {
    const std::int64_t count = HWY_MIN(block, channels - first);
    for (int line = 0; line < in + out; ++line) {
      // Down the columns, and then along the rows.
      const bool down = line < in;
      const float* source[in];
      float* target[out];
      for (int i = 0; i < in; ++i) {
        source[i] = down ? from[i * in + line] + first : half[(line - in) * in + i];
      }
      for (int i = 0; i < out; ++i) {
        target[i] = down ? half[i * in + line] : to[(line - in) * out + i] + first;
      }
      std::int64_t c = 0;
      for (; c + lanes <= count; c += lanes) map_line<m, transform>(d, source, target, c, rows);
      for (; c < count; ++c) map_line<m, transform>(single, source, target, c, rows);
    }
  }
}

template <int m>
TileMap choose(Transform transform) {
  switch (transform) {
    case Transform::input: return map_tile<m, Transform::input>;
    case Transform::kernel: return map_tile<m, Transform::kernel>;
    case Transform::output: return map_tile<m, Transform::output>;
    case Transform::output_adjoint: return map_tile<m, Transform::output_adjoint>;
    case Transform::kernel_adjoint: return map_tile<m, Transform::kernel_adjoint>;
  }
  unreachable();
}

}  // namespace

TileMap find_tile_map(int m, Transform transform) {
  return m == 2 ? choose<2>(transform) : choose<4>(transform);
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::backend::cpu::simd {

HWY_EXPORT(find_tile_map);

TileMap find_tile_map(int m, Transform transform) {
  return HWY_DYNAMIC_DISPATCH(find_tile_map)(m, transform);
}

}  // namespace lockstep::backend::cpu::simd
#endif
