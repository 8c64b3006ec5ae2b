// Conversions and packing run against memory. The widened GEMM is for processors without bf16
// instructions: it spends a third of its vector ops on taking pairs apart.
#include "backend/cpu/simd/bf16.hpp"

#include <algorithm>
#include <cstring>

#include "backend/cpu/simd/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/bf16.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/bf16-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {
namespace {

using Count = std::int64_t;
using Pairs = hn::Vec<Tag<Pair>>;

constexpr Count lanes = hn::MaxLanes(Tag<float>());

template <class To, class From>
HWY_INLINE void convert(To* out, const From* values, std::size_t count) {
  std::size_t i = 0;
#pragma GCC unroll 4
  for (; i + lanes <= count; i += lanes)
    store_floats(load_floats(Tag<float>(), values + i), out + i);
  for (; i < count; ++i) store_floats(load_floats(hn::CappedTag<float, 1>(), values + i), out + i);
}

/// A vector of which only the first `count` elements are read.
template <class D, class T>
HWY_INLINE auto load_first(D d, const T* from, Count count) {
  if (count >= lanes) return hn::LoadU(d, from);
#if HWY_MEM_OPS_MIGHT_FAULT
  T few[lanes] = {};
  std::copy_n(from, count, few);
  return hn::LoadU(d, few);
#else
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#endif
}

HWY_INLINE Pairs lower_halves(const Bf16* from, Count count) {
  return hn::PromoteTo(Tag<Pair>(), load_first(hn::Rebind<Bf16, Tag<Pair>>(), from, count));
}

HWY_INLINE Pairs lower_halves(const float* from, Count count) {
  return nearest_bf16(load_first(Tag<float>(), from, count));
}

template <class T>
HWY_INLINE void interleave_rows(const T* from, std::span<const Count> offsets, Count columns,
                                Panels to) {
  constexpr Count rows_ahead = 12;
  const Count rows = std::ssize(offsets);
  for (Count row = 0; row < rows; row += 2, to.data += panel_columns) {
    const bool has_second = row + 1 < rows;
    const T* first = from + offsets[row];
    const T* second = from + offsets[has_second ? row + 1 : row];
    const T* next_first = from + offsets[std::min(row + rows_ahead, rows - 1)];
    const T* next_second = from + offsets[std::min(row + rows_ahead + 1, rows - 1)];
    const Pairs kept = hn::Set(Tag<Pair>(), has_second ? ~Pair{0} : 0);
    const auto pack = [&](Count i, Count count) __attribute__((always_inline)) {
      __builtin_prefetch(next_first + i);
      __builtin_prefetch(next_second + i);
      const Pairs upper = hn::And(hn::ShiftLeft<16>(lower_halves(second + i, count)), kept);
      const auto at = static_cast<std::size_t>(i);
      hn::StoreU(hn::Or(lower_halves(first + i, count), upper), Tag<Pair>(),
                 to.data + at / panel_columns * to.stride + at % panel_columns);
    };
    Count i = 0;
    for (; i + lanes <= columns; i += lanes) pack(i, lanes);
    if (i < columns) pack(i, columns - i);
  }
}

/// A panel's columns are first copied side by side, where their elements are pairs already.
template <class T>
HWY_INLINE void transpose_columns(const T* from, Count stride, Count rows, Count columns,
                                  Panels to) {
  constexpr Count most_pairs = 64;
  HWY_ALIGN float copied[panel_columns * most_pairs] = {};
  for (Count first = 0; first < columns; first += panel_columns, to.data += to.stride) {
    for (Count row = 0; row < rows; row += 2 * most_pairs) {
      const Count count = std::min(2 * most_pairs, rows - row);
      const Count pairs = (count + 1) / 2;
      for (Count i = 0; i < std::min(panel_columns, columns - first); ++i) {
        const T* column = from + (first + i) * stride + row;
        for (Count j = 0; j < count; j += 64 / sizeof(T)) {
          __builtin_prefetch(column + panel_columns * stride + j, 0, 2);
        }
        Bf16 values[2 * most_pairs];
        if constexpr (std::is_same_v<T, float>) {
          simd::narrow(values, column, count);
        } else {
          std::copy_n(column, count, values);
        }
        if (count % 2 == 1) values[count] = 0;
        std::memcpy(copied + i * most_pairs, values, sizeof values);
      }
      Pair* const line = to.data + row / 2 * panel_columns;
      for (Count k = 0; k < pairs; k += 4) {
        HWY_ALIGN float lines[4 * panel_columns];
        for (Count i = 0; i < panel_columns; i += 4) {
          transpose_4x4(copied + i * most_pairs + k, most_pairs, lines + i, panel_columns);
        }
        std::memcpy(line + k * panel_columns, lines,
                    std::min<Count>(4, pairs - k) * panel_columns * sizeof(Pair));
      }
    }
  }
}

HWY_INLINE Floats first_of(Pairs pairs) {
  return hn::BitCast(Tag<float>(), hn::ShiftLeft<16>(pairs));
}

HWY_INLINE Floats second_of(Pairs pairs) {
  return hn::BitCast(Tag<float>(), hn::And(pairs, hn::Set(Tag<Pair>(), 0xFFFF0000)));
}

constexpr int widened_rows = 4;
/// Two vectors of columns lie in one panel, or in two that follow one another.
constexpr int widened_vectors = 2;
constexpr Count widened_columns = widened_vectors * lanes;

/// Sums `widened_rows` rows from `first_row` on, by up to `widened_columns`.
void sum_widened(const GemmStrip& strip, int first_row, Count column, float* out) {
  const Tag<Pair> d;
  Floats sums[widened_rows][widened_vectors];
  const Pair* b[widened_vectors];
#pragma GCC unroll 2
  for (int i = 0; i < widened_vectors; ++i) {
    // Past the edge, the first vector is summed again and then dropped.
    const Count at = column + i * lanes < strip.columns ? column + i * lanes : column;
    b[i] = strip.b.data + at / panel_columns * strip.b.stride + at % panel_columns;
#pragma GCC unroll 4
    for (auto& row : sums) row[i] = splat(0);
  }
  Count line = 0;
  const auto add = [&](const auto& pair_of) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (int row = 0; row < widened_rows; ++row) {
      const Pairs a = hn::Set(d, pair_of(first_row + row));
#pragma GCC unroll 2
      for (int i = 0; i < widened_vectors; ++i) {
        const Pairs pairs = hn::LoadU(d, b[i] + line);
        sums[row][i] = hn::MulAdd(first_of(a), first_of(pairs),
                                  hn::MulAdd(second_of(a), second_of(pairs), sums[row][i]));
      }
    }
    line += panel_columns;
  };
  if (strip.packed_a != nullptr) {
    for (Count k = 0; k < strip.run_length; k += 2) {
      add([&](int row) { return strip.packed_a[line + row]; });
    }
  } else {
    for (const Run& run : strip.runs) {
      line = run.in_b;
      Count k = run.in_a;
      for (; k + 1 < run.in_a + strip.run_length; k += 2) {
        add([&](int row) { return pair_at(strip.a[row] + k); });
      }
      if (strip.run_length % 2 == 1) add([&](int row) { return Pair{strip.a[row][k]}; });
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < widened_rows * widened_vectors; ++i) {
    store_floats(sums[i / widened_vectors][i % widened_vectors], out + i * lanes);
  }
}

}  // namespace

void widen_bf16(float* out, const Bf16* values, std::size_t count) { convert(out, values, count); }

void narrow_bf16(Bf16* out, const float* values, std::size_t count) { convert(out, values, count); }

void round_lanes(void* out, const void* a, const void* /*b*/, const void* /*c*/, std::size_t count,
                 int /*immediate*/) {
  for (std::size_t i = 0; i < count; i += lanes) {
    const Pairs nearest = nearest_bf16(load_floats(Tag<float>(), static_cast<const float*>(a) + i));
    store_floats(first_of(nearest), static_cast<float*>(out) + i);
  }
}

Map find_round_to_bf16() { return round_lanes; }

void pack_bf16_rows(const Bf16* from, std::span<const Count> offsets, Count columns, Panels to) {
  interleave_rows(from, offsets, columns, to);
}

void pack_f32_rows(const float* from, std::span<const Count> offsets, Count columns, Panels to) {
  interleave_rows(from, offsets, columns, to);
}

void pack_bf16_columns(const Bf16* from, Count stride, Count rows, Count columns, Panels to) {
  transpose_columns(from, stride, rows, columns, to);
}

void pack_f32_columns(const float* from, Count stride, Count rows, Count columns, Panels to) {
  transpose_columns(from, stride, rows, columns, to);
}

void multiply_widened(const GemmStrip& strip) {
  for (Count column = 0; column < strip.columns; column += widened_columns) {
    const Count count = std::min(widened_columns, strip.columns - column);
    float sums[GemmStrip::most_rows * widened_columns];
    for (int row = 0; row < strip.rows; ++row) {
      float* const own = sums + row * widened_columns;
      if (row % widened_rows == 0) sum_widened(strip, row, column, own);
      switch (strip.output) {
        case Output::store_bf16:
          convert(reinterpret_cast<Bf16*>(strip.out[row]) + column, own, count);
          break;
        case Output::store_f32:
          convert(reinterpret_cast<float*>(strip.out[row]) + column, own, count);
          break;
        case Output::add_f32:
          simd::add_to(reinterpret_cast<float*>(strip.out[row]) + column, own, count);
          break;
      }
    }
  }
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::backend::cpu::simd {

HWY_EXPORT(widen_bf16);
HWY_EXPORT(narrow_bf16);
HWY_EXPORT(find_round_to_bf16);
HWY_EXPORT(pack_bf16_rows);
HWY_EXPORT(pack_f32_rows);
HWY_EXPORT(pack_bf16_columns);
HWY_EXPORT(pack_f32_columns);
HWY_EXPORT(multiply_widened);

void widen(float* out, const Bf16* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(widen_bf16)(out, values, count);
}

void narrow(Bf16* out, const float* values, std::size_t count) {
#if defined(__x86_64__)
  if (has_native_bf16()) return avx512_bf16::narrow(out, values, count);
#endif
  HWY_DYNAMIC_DISPATCH(narrow_bf16)(out, values, count);
}

Map find_round_to_bf16() { return HWY_DYNAMIC_DISPATCH(find_round_to_bf16)(); }

void pack_rows(const Bf16* from, std::span<const std::int64_t> offsets, std::int64_t columns,
               Panels to) {
  HWY_DYNAMIC_DISPATCH(pack_bf16_rows)(from, offsets, columns, to);
}

void pack_rows(const float* from, std::span<const std::int64_t> offsets, std::int64_t columns,
               Panels to) {
  HWY_DYNAMIC_DISPATCH(pack_f32_rows)(from, offsets, columns, to);
}

void pack_columns(const Bf16* from, std::int64_t stride, std::int64_t rows, std::int64_t columns,
                  Panels to) {
  HWY_DYNAMIC_DISPATCH(pack_bf16_columns)(from, stride, rows, columns, to);
}

void pack_columns(const float* from, std::int64_t stride, std::int64_t rows, std::int64_t columns,
                  Panels to) {
  HWY_DYNAMIC_DISPATCH(pack_f32_columns)(from, stride, rows, columns, to);
}

void multiply_widened(const GemmStrip& strip) { HWY_DYNAMIC_DISPATCH(multiply_widened)(strip); }

void multiply(const GemmStrip& strip) {
#if defined(__x86_64__)
  if (has_native_bf16()) return avx512_bf16::multiply(strip);
#endif
  multiply_widened(strip);
}

}  // namespace lockstep::backend::cpu::simd
#endif
