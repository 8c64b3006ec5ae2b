// Elementwise ops on a tile that sits in the L1 cache. Cheap ops run against the limit of one
// vector store a cycle.
#include <cmath>
#include <cstring>

#include "backend/cpu/simd/simd.hpp"
#include "core/unreachable.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/map.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {
namespace {

using graph::ElementwiseOp;
using graph::Op;
using Int = std::int32_t;

/// Whether `op` is one of `ops`, for `if constexpr`.
template <class... Ops>
constexpr bool among(Op op, Ops... ops) {
  return ((op == ops) || ...);
}

template <class V>
HWY_INLINE auto as_lanes(V v) {
  return hn::BitCast(Tag<Lane>(), v);
}

template <class Mask>
HWY_INLINE auto as_flags(Mask mask) {
  return hn::IfThenElseZero(hn::RebindMask(Tag<Lane>(), mask), hn::Set(Tag<Lane>(), 1));
}

template <Op op, class V>
HWY_INLINE auto unary(V x, [[maybe_unused]] int bits) {
  if constexpr (op == Op::convert) return x;
  if constexpr (op == Op::negate) return hn::Neg(x);
  if constexpr (op == Op::abs) return hn::Abs(x);
  if constexpr (op == Op::sqrt) return hn::Sqrt(x);
  if constexpr (op == Op::floor) return hn::Floor(x);
  if constexpr (op == Op::exp) return exp(x);
  if constexpr (op == Op::expm1) return expm1(x);
  if constexpr (op == Op::log) return log(x);
  if constexpr (op == Op::log1p) return log1p(x);
  if constexpr (op == Op::tanh) return tanh(x);
  if constexpr (op == Op::sigmoid) return sigmoid(x);
  if constexpr (op == Op::shift_left) return hn::ShiftLeftSame(x, bits);
  if constexpr (op == Op::shift_right) return hn::ShiftRightSame(x, bits);
  if constexpr (op == Op::rotate_left) {
    return hn::Or(hn::ShiftLeftSame(x, bits), hn::ShiftRightSame(x, (32 - bits) % 32));
  }
}

template <Op op, class V>
HWY_INLINE auto binary(V a, V b) {
  if constexpr (op == Op::add) return hn::Add(a, b);
  if constexpr (op == Op::subtract) return hn::Sub(a, b);
  if constexpr (op == Op::multiply) return hn::Mul(a, b);
  if constexpr (op == Op::divide) return hn::Div(a, b);
  if constexpr (op == Op::maximum) return larger(a, b);
  if constexpr (op == Op::minimum) return smaller(a, b);
  if constexpr (op == Op::pow) return pow(a, b);
  if constexpr (op == Op::bit_and) return hn::And(a, b);
  if constexpr (op == Op::bit_or) return hn::Or(a, b);
  if constexpr (op == Op::bit_xor) return hn::Xor(a, b);
  if constexpr (op == Op::equal) return as_flags(hn::Eq(a, b));
  if constexpr (op == Op::not_equal) return as_flags(hn::Not(hn::Eq(a, b)));
  if constexpr (op == Op::less) return as_flags(hn::Lt(a, b));
  if constexpr (op == Op::less_equal) return as_flags(hn::Or(hn::Lt(a, b), hn::Eq(a, b)));
}

template <class T>
HWY_INLINE auto load(const void* tile, std::size_t i) {
  return hn::LoadU(Tag<T>(), static_cast<const T*>(tile) + i);
}

template <class V>
HWY_INLINE void store(V v, void* tile, std::size_t i) {
  hn::StoreU(as_lanes(v), Tag<Lane>(), static_cast<Lane*>(tile) + i);
}

struct Operands {
  const void* a;
  const void* b;
  const void* c;
  std::size_t i;
  int immediate;
};

/// The Map whose element `i` is what `element` gives for the operands at `i`.
template <auto element>
void map(void* out, const void* a, const void* b, const void* c, std::size_t count, int immediate) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; i += hn::Lanes(Tag<Lane>())) {
    store(element({a, b, c, i, immediate}), out, i);
  }
}

HWY_INLINE auto signed_of(Floats x) {
  return hn::ConvertTo(Tag<Int>(), hn::IfThenElseZero(hn::Eq(x, x), x));
}

HWY_INLINE auto unsigned_of(Floats x) {
  // ConvertTo saturates at 2^31 - 1, so the upper half is converted with 2^31 taken off.
  const auto upper = hn::Ge(x, splat(0x1p31F));
  const Floats rest = hn::IfThenElseZero(hn::Gt(x, splat(0)),
                                         hn::Sub(x, hn::IfThenElseZero(upper, splat(0x1p31F))));
  return hn::Or(as_lanes(signed_of(rest)), hn::ShiftLeft<31>(as_flags(upper)));
}

HWY_INLINE Floats float_of(hn::Vec<Tag<Lane>> x) {
  const auto high = hn::BitCast(Tag<Int>(), hn::ShiftRight<16>(x));
  const auto low = hn::BitCast(Tag<Int>(), hn::And(x, hn::Set(Tag<Lane>(), 0xFFFF)));
  return hn::MulAdd(hn::ConvertTo(Tag<float>(), high), splat(0x1p16F),
                    hn::ConvertTo(Tag<float>(), low));
}

template <Op op, class T>
HWY_INLINE auto of_one(Operands x) {
  return unary<op>(load<T>(x.a, x.i), x.immediate);
}
template <Op op, class T>
HWY_INLINE auto of_two(Operands x) {
  return binary<op>(load<T>(x.a, x.i), load<T>(x.b, x.i));
}
template <Op inner, Op outer, bool inner_is_first>
HWY_INLINE auto of_three(Operands x) {
  // A value must have the same bits in every loop that computes it. A compiler would join a plain
  // product with the sum after it; one that already has a term of -0 stays rounded.
  const Floats between = inner == Op::multiply
                             ? hn::MulAdd(load<float>(x.a, x.i), load<float>(x.b, x.i), splat(-0.F))
                             : of_two<inner, float>(x);
  const Floats other = load<float>(x.c, x.i);
  return inner_is_first ? binary<outer>(between, other) : binary<outer>(other, between);
}
template <class T>
HWY_INLINE auto to_boolean(Operands x) {
  return binary<Op::not_equal>(load<T>(x.a, x.i), hn::Zero(Tag<T>()));
}
HWY_INLINE auto selected(Operands x) {
  return hn::IfThenElse(hn::Eq(load<Lane>(x.a, x.i), hn::Zero(Tag<Lane>())), load<Lane>(x.c, x.i),
                        load<Lane>(x.b, x.i));
}
HWY_INLINE auto float_to_signed(Operands x) { return signed_of(load<float>(x.a, x.i)); }
HWY_INLINE auto float_to_unsigned(Operands x) { return unsigned_of(load<float>(x.a, x.i)); }
HWY_INLINE auto float_to_byte(Operands x) {
  return hn::Min(float_to_unsigned(x), hn::Set(Tag<Lane>(), 255));
}
HWY_INLINE auto signed_to_float(Operands x) {
  return hn::ConvertTo(Tag<float>(), load<Int>(x.a, x.i));
}
HWY_INLINE auto unsigned_to_float(Operands x) { return float_of(load<Lane>(x.a, x.i)); }
HWY_INLINE auto low_byte(Operands x) {
  return hn::And(load<Lane>(x.a, x.i), hn::Set(Tag<Lane>(), 255));
}

/// Horner's rule, with the highest power's coefficient first.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats total = splat(highest);
  ((total = hn::MulAdd(total, x, splat(rest))), ...);
  return total;
}

/// Below 1 it is x + x p(x^2), and from there 1 - exp(q(x - 1)), which rounds to 1 at 4. Both
/// polynomials are least-squares fits at Chebyshev's points, and leave erf within 2e-9.
HWY_INLINE Floats error_function(Operands operands) {
  const Floats x = load<float>(operands.a, operands.i);
  const Floats size = hn::Min(hn::Abs(x), splat(4));
  const Floats p = polynomial(hn::Mul(size, size), 7.88249711e-5F, -8.01885499e-4F, 5.18931194e-3F,
                              -2.68543288e-2F, 0.112835975F, -0.376126269F, 0.128379166F);
  const Floats q =
      polynomial(hn::Sub(size, splat(1)), 1.8655171e-4F, -1.82963569e-3F, 9.89525301e-3F,
                 -4.15030535e-2F, -0.843117797F, -2.63896686F, -1.84960552F);
  const Floats magnitude =
      hn::IfThenElse(hn::Lt(size, splat(1)), hn::MulAdd(size, p, size), one_plus_exp(q, -1));
  return keep_nan(x, hn::CopySignToAbs(magnitude, x));
}

template <Op op, class T>
constexpr Map map_unary = map<of_one<op, T>>;
template <Op op, class T>
constexpr Map map_binary = map<of_two<op, T>>;

/// Highway's sine holds up to 39,000; the rare larger angle goes to the C library.
template <Op op>
void map_angle(void* out, const void* a, const void* /*b*/, const void* /*c*/, std::size_t count,
               int /*immediate*/) {
  constexpr float limit = 39000;
  const Tag<float> d;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    const Floats x = load<float>(a, i);
    store(op == Op::sin ? hn::Sin(d, x) : hn::Cos(d, x), out, i);
    if (hn::AllTrue(d, hn::Lt(hn::Abs(x), splat(limit)))) continue;
    // Lane by lane, so that no result depends on its neighbours: past a tile's end they are stale.
    float angles[widest];
    hn::StoreU(x, d, angles);
    for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane) {
      const float angle = angles[lane];
      if (std::abs(angle) < limit) continue;
      static_cast<float*>(out)[i + lane] = op == Op::sin ? std::sin(angle) : std::cos(angle);
    }
  }
}

Map find_conversion(DType from, DType to) {
  if (from == to) return map_unary<Op::convert, Lane>;
  if (to == boolean) return from == f32 ? map<to_boolean<float>> : map<to_boolean<Lane>>;
  if (to == f32) return from == u32 ? map<unsigned_to_float> : map<signed_to_float>;
  if (from != f32) return to == u8 ? map<low_byte> : map_unary<Op::convert, Lane>;
  if (to == u8) return map<float_to_byte>;
  return to == i32 ? map<float_to_signed> : map<float_to_unsigned>;
}

template <Op op>
Map for_dtype(DType dtype) {
  if (dtype == f32) return map_binary<op, float>;
  // Signed sums and products have the same bits as unsigned ones, which may wrap.
  if constexpr (!among(op, Op::add, Op::subtract, Op::multiply, Op::equal, Op::not_equal)) {
    if (dtype == i32) return map_binary<op, Int>;
  }
  return map_binary<op, Lane>;
}

template <Op inner>
Map pair_with(Op outer, bool inner_is_first) {
  if (outer == Op::add) return map<of_three<inner, Op::add, true>>;
  if (outer == Op::multiply) return map<of_three<inner, Op::multiply, true>>;
  if (outer == Op::subtract) {
    return inner_is_first ? map<of_three<inner, Op::subtract, true>>
                          : map<of_three<inner, Op::subtract, false>>;
  }
  return outer == Op::maximum && inner_is_first ? map<of_three<inner, Op::maximum, true>> : nullptr;
}

void broadcast_rows(Lane* out, const Lane* from, std::int64_t row_stride, std::int64_t rows,
                    std::int64_t columns) {
  const Tag<Lane> d;
  for (std::int64_t row = 0; row < rows; ++row, out += columns) {
    Lane lane = 0;
    std::memcpy(&lane, from + row * row_stride, sizeof lane);
    for (std::int64_t i = 0; i < columns; i += hn::MaxLanes(d)) store(hn::Set(d, lane), out, i);
  }
}

void copy_rows(Lane* out, const Lane* from, std::int64_t row_stride, std::int64_t rows,
               std::int64_t columns) {
  constexpr std::int64_t lanes = hn::MaxLanes(Tag<Lane>());
  for (std::int64_t row = 0; row < rows; ++row, out += columns) {
    const Lane* first = from + row * row_stride;
    if (columns >= lanes) {
      // The last vector overlaps the one before it.
      for (std::int64_t i = 0; i < columns - lanes; i += lanes) store(load<Lane>(first, i), out, i);
      store(load<Lane>(first, columns - lanes), out, columns - lanes);
    } else {
#pragma GCC unroll 15
      for (std::int64_t i = 0; i < lanes - 1; ++i) {
        if (i < columns) std::memcpy(out + i, first + i, sizeof(Lane));
      }
    }
  }
}

}  // namespace

LoadRows find_load_rows(std::int64_t column_stride) {
  if (column_stride == 0) return broadcast_rows;
  return column_stride == 1 ? copy_rows : nullptr;
}

Map find_pair(Op inner, Op outer, bool inner_is_first) {
  if (inner == Op::add) return pair_with<Op::add>(outer, inner_is_first);
  if (inner == Op::subtract) return pair_with<Op::subtract>(outer, inner_is_first);
  if (inner == Op::multiply) return pair_with<Op::multiply>(outer, inner_is_first);
  return nullptr;
}

std::int64_t vector_lanes() { return static_cast<std::int64_t>(hn::Lanes(Tag<Lane>())); }

Map find_map(Op op, DType operand, DType result) {
  const bool is_float = operand == f32;
  switch (static_cast<ElementwiseOp>(op)) {
    case ElementwiseOp::stop_gradient:
    case ElementwiseOp::convert: return find_conversion(operand, result);
    case ElementwiseOp::negate:
      return is_float ? map_unary<Op::negate, float> : map_unary<Op::negate, Int>;
    case ElementwiseOp::abs: return is_float ? map_unary<Op::abs, float> : map_unary<Op::abs, Int>;
    case ElementwiseOp::sqrt: return map_unary<Op::sqrt, float>;
    case ElementwiseOp::floor: return map_unary<Op::floor, float>;
    case ElementwiseOp::exp: return map_unary<Op::exp, float>;
    case ElementwiseOp::expm1: return map_unary<Op::expm1, float>;
    case ElementwiseOp::log: return map_unary<Op::log, float>;
    case ElementwiseOp::log1p: return map_unary<Op::log1p, float>;
    case ElementwiseOp::tanh: return map_unary<Op::tanh, float>;
    case ElementwiseOp::erf: return map<error_function>;
    case ElementwiseOp::sigmoid: return map_unary<Op::sigmoid, float>;
    case ElementwiseOp::sin: return map_angle<Op::sin>;
    case ElementwiseOp::cos: return map_angle<Op::cos>;
    case ElementwiseOp::shift_left: return map_unary<Op::shift_left, Lane>;
    case ElementwiseOp::shift_right: return map_unary<Op::shift_right, Lane>;
    case ElementwiseOp::rotate_left: return map_unary<Op::rotate_left, Lane>;
    case ElementwiseOp::add: return for_dtype<Op::add>(operand);
    case ElementwiseOp::subtract: return for_dtype<Op::subtract>(operand);
    case ElementwiseOp::multiply: return for_dtype<Op::multiply>(operand);
    case ElementwiseOp::maximum: return for_dtype<Op::maximum>(operand);
    case ElementwiseOp::minimum: return for_dtype<Op::minimum>(operand);
    case ElementwiseOp::equal: return for_dtype<Op::equal>(operand);
    case ElementwiseOp::not_equal: return for_dtype<Op::not_equal>(operand);
    case ElementwiseOp::less: return for_dtype<Op::less>(operand);
    case ElementwiseOp::less_equal: return for_dtype<Op::less_equal>(operand);
    case ElementwiseOp::divide: return map_binary<Op::divide, float>;
    case ElementwiseOp::pow: return map_binary<Op::pow, float>;
    case ElementwiseOp::bit_and: return map_binary<Op::bit_and, Lane>;
    case ElementwiseOp::bit_or: return map_binary<Op::bit_or, Lane>;
    case ElementwiseOp::bit_xor: return map_binary<Op::bit_xor, Lane>;
    case ElementwiseOp::select: return map<selected>;
  }
  unreachable();
}

void widen(Lane* out, const std::uint8_t* bytes, std::size_t count) {
  const Tag<Lane> d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    store(hn::PromoteTo(d, hn::LoadU(hn::Rebind<std::uint8_t, Tag<Lane>>(), bytes + i)), out, i);
  }
  for (; i < count; ++i) out[i] = bytes[i];
}

void narrow(std::uint8_t* out, const Lane* lanes, std::size_t count) {
  const hn::Rebind<std::uint8_t, Tag<Lane>> d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    hn::StoreU(hn::DemoteTo(d, load<Int>(lanes, i)), d, out + i);
  }
  for (; i < count; ++i) out[i] = static_cast<std::uint8_t>(lanes[i]);
}

void fill(Lane* out, Lane first, Lane step, std::size_t count) {
  const Tag<Lane> d;
  std::size_t i = 0;
  auto values = hn::Add(hn::Set(d, first), hn::Mul(hn::Iota(d, 0), hn::Set(d, step)));
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    store(values, out, i);
    values = hn::Add(values, hn::Set(d, step * static_cast<Lane>(hn::Lanes(d))));
  }
  for (; i < count; ++i) out[i] = first + step * static_cast<Lane>(i);
}

void add_to(float* out, const float* terms, std::size_t count) {
  std::size_t i = 0;
  for (; i + hn::Lanes(Tag<float>()) <= count; i += hn::Lanes(Tag<float>())) {
    store(hn::Add(load<float>(out, i), load<float>(terms, i)), out, i);
  }
  for (; i < count; ++i) out[i] += terms[i];
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::backend::cpu::simd {

HWY_EXPORT(find_map);
HWY_EXPORT(find_pair);
HWY_EXPORT(vector_lanes);
HWY_EXPORT(widen);
HWY_EXPORT(narrow);
HWY_EXPORT(fill);
HWY_EXPORT(find_load_rows);
HWY_EXPORT(add_to);

Map find_map(graph::Op op, DType operand, DType result) {
  return HWY_DYNAMIC_DISPATCH(find_map)(op, operand, result);
}

Map find_pair(graph::Op inner, graph::Op outer, bool inner_is_first) {
  return HWY_DYNAMIC_DISPATCH(find_pair)(inner, outer, inner_is_first);
}

LoadRows find_load_rows(std::int64_t column_stride) {
  return HWY_DYNAMIC_DISPATCH(find_load_rows)(column_stride);
}

std::int64_t vector_lanes() { return HWY_DYNAMIC_DISPATCH(vector_lanes)(); }

void widen(Lane* out, const std::uint8_t* bytes, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(widen)(out, bytes, count);
}

void narrow(std::uint8_t* out, const Lane* lanes, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(narrow)(out, lanes, count);
}

void fill(Lane* out, Lane first, Lane step, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(fill)(out, first, step, count);
}

void add_to(float* out, const float* terms, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(add_to)(out, terms, count);
}

}  // namespace lockstep::backend::cpu::simd
#endif
