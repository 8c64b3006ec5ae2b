// Reductions of a tile that sits in the L1 cache. They run against the rate at which floats can be
// converted to doubles.
#include <limits>

#include "backend/cpu/simd/simd.hpp"
#include "core/unreachable.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/accumulate.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {
namespace {

using Wide = hn::CappedTag<double, 8>;
using Single = hn::CappedTag<double, 1>;

template <class D, class T>
HWY_INLINE auto load_doubles(D d, const T* lanes) {
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, D>(), lanes));
}

template <Total total, class V>
HWY_INLINE V include(V so_far, V x) {
  if constexpr (total == Total::sum) return hn::Add(so_far, x);
  if constexpr (total == Total::squares) return hn::MulAdd(x, x, so_far);
  if constexpr (total == Total::max) return larger(so_far, x);
  if constexpr (total == Total::min) return smaller(so_far, x);
}

/// Some vectors of columns, down `rows` rows. Several hide the latency of an addition.
template <Total total, int vectors = 1, class D, class T>
HWY_INLINE void down_columns(D d, double* totals, const T* tile, std::int64_t rows,
                             std::int64_t columns) {
  const std::size_t lanes = hn::Lanes(d);
  hn::Vec<D> so_far[vectors];
#pragma GCC unroll 4
  for (int i = 0; i < vectors; ++i) so_far[i] = hn::LoadU(d, totals + i * lanes);
  for (std::int64_t row = 0; row < rows; ++row, tile += columns) {
#pragma GCC unroll 4
    for (int i = 0; i < vectors; ++i) {
      so_far[i] = include<total>(so_far[i], load_doubles(d, tile + i * lanes));
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < vectors; ++i) hn::StoreU(so_far[i], d, totals + i * lanes);
}

template <Total total, class T>
void by_column(double* totals, std::int64_t row_stride, const void* tile, std::int64_t rows,
               std::int64_t columns) {
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(Wide()));
  const std::int64_t together = row_stride == 0 ? rows : 1;
  for (std::int64_t row = 0; row < rows; row += together) {
    const T* x = static_cast<const T*>(tile) + row * columns;
    double* out = totals + row * row_stride;
    std::int64_t i = 0;
    for (; i + 4 * lanes <= columns; i += 4 * lanes) {
      down_columns<total, 4>(Wide(), out + i, x + i, together, columns);
    }
    for (; i + lanes <= columns; i += lanes) {
      down_columns<total>(Wide(), out + i, x + i, together, columns);
    }
    for (; i < columns; ++i) down_columns<total>(Single(), out + i, x + i, together, columns);
  }
}

template <Total total, class T>
void by_row(double* totals, std::int64_t row_stride, const void* tile, std::int64_t rows,
            std::int64_t columns) {
  constexpr Total merge = total == Total::squares ? Total::sum : total;
  const Wide d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* x = static_cast<const T*>(tile) + row * columns;
    double* out = totals + row * row_stride;
    std::int64_t i = 0;
    if (columns >= 2 * lanes) {
      // Two running totals hide the latency of an addition.
      auto even = hn::Set(d, identity_of(total));
      auto odd = even;
      for (; i + 2 * lanes <= columns; i += 2 * lanes) {
        even = include<total>(even, load_doubles(d, x + i));
        odd = include<total>(odd, load_doubles(d, x + i + lanes));
      }
      double parts[8];
      hn::StoreU(include<merge>(even, odd), d, parts);
      auto so_far = hn::LoadU(Single(), out);
      for (std::int64_t lane = 0; lane < lanes; ++lane) {
        so_far = include<merge>(so_far, hn::LoadU(Single(), parts + lane));
      }
      hn::StoreU(so_far, Single(), out);
    }
    down_columns<total>(Single(), out, x + i, columns - i, 1);
  }
}

template <Total total>
Accumulate choose(DType dtype, bool keep_columns) {
  if (dtype == f32) return keep_columns ? by_column<total, float> : by_row<total, float>;
  return keep_columns ? by_column<total, std::int32_t> : by_row<total, std::int32_t>;
}

}  // namespace

Accumulate find_accumulate(Total total, DType dtype, bool keep_columns) {
  switch (total) {
    case Total::sum: return choose<Total::sum>(dtype, keep_columns);
    case Total::squares: return choose<Total::squares>(dtype, keep_columns);
    case Total::max: return choose<Total::max>(dtype, keep_columns);
    case Total::min: return choose<Total::min>(dtype, keep_columns);
  }
  unreachable();
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::backend::cpu::simd {

HWY_EXPORT(find_accumulate);

Accumulate find_accumulate(Total total, DType dtype, bool keep_columns) {
  return HWY_DYNAMIC_DISPATCH(find_accumulate)(total, dtype, keep_columns);
}

}  // namespace lockstep::backend::cpu::simd
#endif
