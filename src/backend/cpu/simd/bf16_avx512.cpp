// The bf16 GEMM's inner loop on AVX512-BF16, which Highway does not cover. A tile of eight rows by
// up to three panels is summed in 24 registers over the whole depth, while the panels stream from
// the L2 cache. It runs against the limit of two dot-product instructions a cycle.
#include "backend/cpu/simd/bf16.hpp"

#if defined(__x86_64__)
#include <immintrin.h>

#include <algorithm>

#define LOCKSTEP_BF16_TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512bf16")))
#define LOCKSTEP_BF16_INLINE inline __attribute__((always_inline)) LOCKSTEP_BF16_TARGET

// NOLINTBEGIN(portability-simd-intrinsics)
namespace lockstep::backend::cpu::simd::avx512_bf16 {
namespace {

using Count = std::int64_t;

constexpr int rows = GemmStrip::most_rows;

LOCKSTEP_BF16_INLINE __mmask16 first_lanes(Count count) {
  return static_cast<__mmask16>((1U << std::min(count, panel_columns)) - 1);
}

LOCKSTEP_BF16_INLINE __m256i rounded(__m512 x) {
  return reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(x));
}

template <int panels>
struct Tile {
  /// Adds one pair of each row, times the next line of each panel.
  template <class PairOf>
  LOCKSTEP_BF16_INLINE void add(const PairOf& pair_of) {
    __m512bh columns[panels];
#pragma GCC unroll 3
    for (int i = 0; i < panels; ++i) {
      columns[i] = reinterpret_cast<__m512bh>(_mm512_loadu_si512(line + i * stride));
    }
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      const auto a = reinterpret_cast<__m512bh>(_mm512_set1_epi32(static_cast<int>(pair_of(row))));
#pragma GCC unroll 3
      for (int i = 0; i < panels; ++i) sums[row][i] = _mm512_dpbf16_ps(sums[row][i], columns[i], a);
    }
    line += panel_columns;
  }

  template <Output output>
  LOCKSTEP_BF16_INLINE void store(const GemmStrip& strip, Count column) const {
    const __mmask16 last = first_lanes(strip.columns - column - (panels - 1) * panel_columns);
    const int present = strip.rows;
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      if (row == present) return;
      std::byte* const out = strip.out[row];
#pragma GCC unroll 3
      for (int i = 0; i < panels; ++i) {
        const __mmask16 mask = i + 1 == panels ? last : 0xFFFF;
        const Count at = column + i * panel_columns;
        __m512 sum = sums[row][i];
        if constexpr (output == Output::store_bf16) {
          _mm256_mask_storeu_epi16(out + at * sizeof(Bf16), mask, rounded(sum));
        } else {
          std::byte* const to = out + at * sizeof(float);
          if (output == Output::add_f32) sum = _mm512_add_ps(_mm512_maskz_loadu_ps(mask, to), sum);
          _mm512_mask_storeu_ps(to, mask, sum);
        }
      }
    }
  }

  __m512 sums[rows][panels];
  const Pair* line;
  Count stride;
};

template <int panels, bool is_packed>
__attribute__((noinline)) LOCKSTEP_BF16_TARGET void multiply_tile(const GemmStrip& strip,
                                                                  Count column) {
  Tile<panels> tile;
  tile.line = strip.b.data + column / panel_columns * strip.b.stride;
  tile.stride = strip.b.stride;
  const Count size = strip.output == Output::store_bf16 ? sizeof(Bf16) : sizeof(float);
#pragma GCC unroll 8
  for (int row = 0; row < rows; ++row) {
#pragma GCC unroll 3
    for (int i = 0; i < panels; ++i) {
      tile.sums[row][i] = _mm512_setzero_ps();
      __builtin_prefetch(strip.out[row] + (column + i * panel_columns) * size, 1);
    }
  }
  const Count length = strip.run_length;
  if constexpr (is_packed) {
    const Pair* const end = strip.packed_a + (length + 1) / 2 * panel_columns;
    for (const Pair* a = strip.packed_a; a != end; a += panel_columns) {
      tile.add([&](int row) { return a[row]; });
    }
  } else {
    const std::array a = strip.a;
    const Pair* const panel = tile.line;
    for (const Run& run : strip.runs) {
      tile.line = panel + run.in_b;
      Count k = run.in_a;
      for (const Count end = k + length - 1; k < end; k += 2) {
        tile.add([&](int row) { return pair_at(a[row] + k); });
      }
      if (length % 2 == 1) tile.add([&](int row) { return Pair{a[row][k]}; });
    }
  }
  switch (strip.output) {
    case Output::store_bf16: return tile.template store<Output::store_bf16>(strip, column);
    case Output::store_f32: return tile.template store<Output::store_f32>(strip, column);
    case Output::add_f32: return tile.template store<Output::add_f32>(strip, column);
  }
}

template <bool is_packed>
void multiply_tiles(const GemmStrip& strip) {
  Count left = (strip.columns + panel_columns - 1) / panel_columns;
  Count column = 0;
  // A tile of one panel has too few sums to hide their latency, so four are taken as two and two.
  for (; left == 3 || left > 4; left -= 3, column += 3 * panel_columns) {
    multiply_tile<3, is_packed>(strip, column);
  }
  for (; left >= 2; left -= 2, column += 2 * panel_columns) {
    multiply_tile<2, is_packed>(strip, column);
  }
  if (left == 1) multiply_tile<1, is_packed>(strip, column);
}

LOCKSTEP_BF16_TARGET void narrow_all(Bf16* out, const float* values, Count count) {
  Count i = 0;
#pragma GCC unroll 2
  for (; i + 2 * panel_columns <= count; i += 2 * panel_columns) {
    const __m512bh both = _mm512_cvtne2ps_pbh(_mm512_loadu_ps(values + i + panel_columns),
                                              _mm512_loadu_ps(values + i));
    _mm512_storeu_si512(out + i, reinterpret_cast<__m512i>(both));
  }
  for (; i < count; i += panel_columns) {
    const __mmask16 mask = first_lanes(count - i);
    _mm256_mask_storeu_epi16(out + i, mask, rounded(_mm512_maskz_loadu_ps(mask, values + i)));
  }
}

}  // namespace

void narrow(Bf16* out, const float* values, std::size_t count) {
  narrow_all(out, values, static_cast<Count>(count));
}

void multiply(const GemmStrip& strip) {
  (strip.packed_a != nullptr ? multiply_tiles<true> : multiply_tiles<false>)(strip);
}

}  // namespace lockstep::backend::cpu::simd::avx512_bf16
// NOLINTEND(portability-simd-intrinsics)
#endif
