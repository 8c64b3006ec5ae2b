// Loads and stores of float vectors whose memory is f32 or bf16. Included once for each instruction
// set.
#if defined(LOCKSTEP_SIMD_BF16_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOCKSTEP_SIMD_BF16_INL
#undef LOCKSTEP_SIMD_BF16_INL
#else
#define LOCKSTEP_SIMD_BF16_INL
#endif

#include "backend/cpu/simd/bf16.hpp"
#include "backend/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {

/// The nearest bf16 of each float, in the lower half of its lane. Highway's own demotion truncates.
template <class V>
HWY_INLINE auto nearest_bf16(V x) {
  const hn::RebindToUnsigned<hn::DFromV<V>> d;
  const auto bits = hn::BitCast(d, x);
  const auto upper = hn::ShiftRight<16>(bits);
  const auto half = hn::Add(hn::And(upper, hn::Set(d, 1)), hn::Set(d, 0x7FFF));
  return hn::IfThenElse(hn::RebindMask(d, hn::Eq(x, x)), hn::ShiftRight<16>(hn::Add(bits, half)),
                        hn::Or(upper, hn::Set(d, 0x40)));
}

template <class D>
HWY_INLINE auto load_floats(D d, const float* from) {
  return hn::LoadU(d, from);
}

template <class D>
HWY_INLINE auto load_floats(D d, const Bf16* from) {
  const auto halves = hn::LoadU(hn::Rebind<Bf16, D>(), from);
  return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), halves)));
}

template <class V>
HWY_INLINE void store_floats(V x, float* to) {
  hn::StoreU(x, hn::DFromV<V>(), to);
}

template <class V>
HWY_INLINE void store_floats(V x, Bf16* to) {
  const hn::Rebind<Bf16, hn::DFromV<V>> d;
  hn::StoreU(hn::TruncateTo(d, nearest_bf16(x)), d, to);
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
