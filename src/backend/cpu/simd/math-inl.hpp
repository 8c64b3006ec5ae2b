// Functions of float vectors that are right on the whole range: Highway's own hold only on a stated
// interval, and say nothing of infinities or NaN. Included once for each instruction set.
#if defined(LOCKSTEP_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_MATH_INL
#undef LOCKSTEP_SIMD_MATH_INL
#else
#define LOCKSTEP_SIMD_MATH_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, 16>;
using Floats = hn::Vec<Tag<float>>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
/// Above this, e^x is no longer a finite float.
constexpr float largest_exponent = 88.7228F;

HWY_INLINE Floats splat(float value) { return hn::Set(Tag<float>(), value); }

HWY_INLINE void transpose_4x4(const float* from, std::int64_t from_stride, float* to,
                              std::int64_t to_stride) {
#if HWY_TARGET == HWY_SCALAR
  for (int i = 0; i < 16; ++i) to[i / 4 * to_stride + i % 4] = from[i % 4 * from_stride + i / 4];
#else
  const hn::Full128<float> d;
  const auto row = [&](int i) { return hn::LoadU(d, from + i * from_stride); };
  const auto even_low = hn::InterleaveLower(d, row(0), row(2));
  const auto even_high = hn::InterleaveUpper(d, row(0), row(2));
  const auto odd_low = hn::InterleaveLower(d, row(1), row(3));
  const auto odd_high = hn::InterleaveUpper(d, row(1), row(3));
  hn::StoreU(hn::InterleaveLower(d, even_low, odd_low), d, to);
  hn::StoreU(hn::InterleaveUpper(d, even_low, odd_low), d, to + to_stride);
  hn::StoreU(hn::InterleaveLower(d, even_high, odd_high), d, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(d, even_high, odd_high), d, to + 3 * to_stride);
#endif
}

/// `x` where it is NaN, else `result`.
template <class V>
HWY_INLINE V keep_nan(V x, V result) {
  return hn::IfThenElse(hn::Eq(x, x), result, x);
}

template <class V>
HWY_INLINE V larger(V a, V b) {
  return keep_nan(a, hn::IfThenElse(hn::Gt(a, b), a, b));
}

template <class V>
HWY_INLINE V smaller(V a, V b) {
  return keep_nan(a, hn::IfThenElse(hn::Lt(a, b), a, b));
}

HWY_INLINE Floats clamp(Floats x, float low, float high) {
  return hn::Min(hn::Max(x, splat(low)), splat(high));
}

HWY_INLINE Floats with_overflow(Floats x, Floats power) {
  return keep_nan(x, hn::IfThenElse(hn::Gt(x, splat(largest_exponent)), splat(infinity), power));
}

HWY_INLINE Floats exp(Floats x) {
  return with_overflow(x, hn::Exp(Tag<float>(), clamp(x, -105, largest_exponent)));
}

HWY_INLINE Floats expm1(Floats x) {
  return with_overflow(x, hn::Expm1(Tag<float>(), clamp(x, -105, largest_exponent)));
}

/// Mends a logarithm of `x` where `x` is not positive and finite.
HWY_INLINE Floats with_log_limits(Floats x, Floats logarithm) {
  const Floats below = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-infinity), splat(not_a_number));
  return hn::IfThenElse(hn::Gt(x, splat(0)),
                        hn::IfThenElse(hn::Eq(x, splat(infinity)), x, logarithm), below);
}

HWY_INLINE Floats log(Floats x) { return with_log_limits(x, hn::Log(Tag<float>(), x)); }

HWY_INLINE Floats log1p(Floats x) {
  return with_log_limits(hn::Add(x, splat(1)), hn::Log1p(Tag<float>(), x));
}

HWY_INLINE Floats tanh(Floats x) { return keep_nan(x, hn::Tanh(Tag<float>(), clamp(x, -20, 20))); }

/// 1 + e^power, or with a negative `sign` 1 - e^power, for powers from -87 to 88.5. It is in every
/// swish and GELU, so it has an exponential of its own with a third of the steps: 2^n times a
/// polynomial in what is left of the exponent, which is at most ln(2) / 2.
HWY_INLINE Floats one_plus_exp(Floats power, float sign = 1) {
  // Adding this leaves the nearest integer in the lowest bits, with the bias of an exponent.
  const Floats shifter = splat(0x1.8p23F + 127);
  const Floats shifted = hn::MulAdd(power, splat(std::numbers::log2e_v<float>), shifter);
  const Floats n = hn::Sub(shifted, shifter);
  constexpr float ln2_high = 0x1.63p-1F;
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const Floats r = hn::NegMulAdd(n, splat(ln2_low), hn::NegMulAdd(n, splat(ln2_high), power));
  // The polynomial that meets e^r at Chebyshev's seven points, and is within 3e-9 between them.
  Floats series = hn::MulAdd(splat(1.39411085e-3F), r, splat(8.375126e-3F));
  series = hn::MulAdd(series, r, splat(4.166635e-2F));
  series = hn::MulAdd(series, r, splat(1.6666415e-1F));
  series = hn::MulAdd(series, r, splat(0.5F));
  series = hn::MulAdd(series, r, splat(1.00000004F));
  series = hn::MulAdd(series, r, splat(1));
  const Floats scale =
      hn::BitCast(Tag<float>(), hn::ShiftLeft<23>(hn::BitCast(Tag<std::uint32_t>(), shifted)));
  return sign > 0 ? hn::MulAdd(series, scale, splat(1)) : hn::NegMulAdd(series, scale, splat(1));
}

HWY_INLINE Floats sigmoid(Floats x) {
  return keep_nan(x, hn::Div(splat(1), one_plus_exp(clamp(hn::Neg(x), -87, 88.5F))));
}

HWY_INLINE Floats pow(Floats x, Floats p) {
  const Floats size = hn::Abs(x);
  const auto unchanged = hn::Or(hn::Eq(size, splat(1)), hn::Eq(p, splat(1)));
  const Floats power = hn::IfThenElse(unchanged, size, exp(hn::Mul(p, log(size))));
  const Floats half = hn::Mul(p, splat(0.5F));
  const Floats with_sign = hn::IfThenElse(hn::Eq(hn::Floor(half), half), power, hn::Neg(power));
  const Floats root = hn::IfThenElse(hn::Eq(size, splat(infinity)), power, splat(not_a_number));
  const Floats of_negative = hn::IfThenElse(hn::Eq(hn::Floor(p), p), with_sign, root);
  return hn::IfThenElse(hn::Eq(p, splat(0)), splat(1),
                        hn::IfThenElse(hn::Lt(x, splat(0)), of_negative, power));
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
