// Ops that work element by element. All operands have the result's shape: broadcasts are nodes.
// elementwise.def lists them, with their gradients.
#include <algorithm>
#include <numbers>

#include "graph/ops/rules.hpp"

namespace lockstep {
namespace {

using graph::describe;
using graph::Op;
using DTypes = std::initializer_list<DType>;

constexpr DTypes floats = {f32};
constexpr DTypes signed_numbers = {f32, i32};
constexpr DTypes numbers = {f32, i32, u32};
constexpr DTypes bit_patterns = {boolean, i32, u32};
constexpr DTypes everything = {f32, i32, u32, u8, boolean};

Shape common_shape(std::string_view name, const Tensor& a, const Tensor& b) {
  const bool a_is_longer = a.rank() >= b.rank();
  std::vector<std::int64_t> dims = (a_is_longer ? a : b).shape().dims();
  const Shape& shorter = (a_is_longer ? b : a).shape();
  for (int axis = 1; axis <= shorter.rank(); ++axis) {
    std::int64_t& size = dims[dims.size() - axis];
    if (size != shorter[-axis] && size != 1 && shorter[-axis] != 1) {
      fail("the shapes in {} do not match: {} and {}.", name, describe(a), describe(b),
           Hint("Counted from the last axis, sizes must be equal or 1."));
    }
    size = std::max(size, shorter[-axis]);
  }
  return dims;
}

/// Both operands with one dtype and one shape.
std::vector<Tensor> align(std::string_view name, const Operand& a, const Operand& b,
                          DTypes allowed) {
  const Operand& typed = a.number ? b : a;
  const DType dtype = typed.number ? f32 : typed.tensor.dtype();
  if (!typed.number) graph::require_dtype(name, typed.tensor, allowed);
  const Tensor left = graph::tensor_of(a, dtype);
  const Tensor right = graph::tensor_of(b, dtype);
  if (left.dtype() != right.dtype()) {
    fail(ErrorKind::wrong_type, "the dtypes in {} differ: {} and {}.", name, describe(left),
         describe(right), Hint("Convert one with {}.", in_language("ls::cast", "ops.cast")));
  }
  graph::require_dtype(name, left, allowed);
  const Shape shape = common_shape(name, left, right);
  return {broadcast_to(left, shape), broadcast_to(right, shape)};
}

Tensor unary(Op op, std::string_view name, const Operand& operand, DTypes allowed) {
  const CallSite site(operand.where);
  const Tensor x = graph::tensor_of(operand);
  graph::require_dtype(name, x, allowed);
  return graph::emit(op, graph::type_of(x), {x});
}

Tensor binary(Op op, std::string_view name, const Operand& a, const Operand& b, DTypes allowed) {
  const CallSite site(a.where);
  const auto operands = align(name, a, b, allowed);
  return graph::emit(op, graph::type_of(operands[0]), operands);
}

Tensor compare(Op op, std::string_view name, const Operand& a, const Operand& b,
               bool swap = false) {
  const CallSite site(a.where);
  auto operands = align(name, a, b, everything);
  if (swap) std::swap(operands[0], operands[1]);
  return graph::emit(op, {boolean, operands[0].shape()}, operands);
}

Tensor shift(Op op, const Operand& operand, int bits) {
  const CallSite site(operand.where);
  const Tensor x = graph::tensor_of(operand, u32);
  graph::require_dtype(graph::name_of(op), x, {u32});
  if (bits < 0 || bits > 31) fail("cannot shift by {} bits; use 0 to 31.", bits);
  return graph::emit(op, graph::type_of(x), {x}, graph::attr::Shift{bits});
}

}  // namespace

#define LOCKSTEP_UNARY(name, dtypes, ...) \
  Tensor name(const Operand& x) { return unary(Op::name, #name, x, dtypes); }
#define LOCKSTEP_BINARY(name, dtypes, ...) \
  Tensor name(const Operand& a, const Operand& b) { return binary(Op::name, #name, a, b, dtypes); }
#define LOCKSTEP_OP(...)
#include "graph/ops/elementwise.def"
#undef LOCKSTEP_OP

Tensor operator+(const Operand& a, const Operand& b) {
  return binary(Op::add, "a + b", a, b, numbers);
}
Tensor operator-(const Operand& a, const Operand& b) {
  return binary(Op::subtract, "a - b", a, b, numbers);
}
Tensor operator*(const Operand& a, const Operand& b) {
  return binary(Op::multiply, "a * b", a, b, numbers);
}
Tensor operator/(const Operand& a, const Operand& b) {
  return binary(Op::divide, "a / b", a, b, floats);
}
Tensor pow(const Operand& base, const Operand& exponent) {
  return binary(Op::pow, "pow", base, exponent, floats);
}
Tensor operator&(const Operand& a, const Operand& b) {
  return binary(Op::bit_and, "a & b", a, b, bit_patterns);
}
Tensor operator|(const Operand& a, const Operand& b) {
  return binary(Op::bit_or, "a | b", a, b, bit_patterns);
}
Tensor operator^(const Operand& a, const Operand& b) {
  return binary(Op::bit_xor, "a ^ b", a, b, bit_patterns);
}

Tensor operator-(const Operand& x) { return unary(Op::negate, "-x", x, signed_numbers); }

Tensor operator==(const Operand& a, const Operand& b) { return compare(Op::equal, "a == b", a, b); }
Tensor operator!=(const Operand& a, const Operand& b) {
  return compare(Op::not_equal, "a != b", a, b);
}
Tensor operator<(const Operand& a, const Operand& b) { return compare(Op::less, "a < b", a, b); }
Tensor operator<=(const Operand& a, const Operand& b) {
  return compare(Op::less_equal, "a <= b", a, b);
}
Tensor operator>(const Operand& a, const Operand& b) {
  return compare(Op::less, "a > b", a, b, true);
}
Tensor operator>=(const Operand& a, const Operand& b) {
  return compare(Op::less_equal, "a >= b", a, b, true);
}

Tensor shift_left(const Operand& x, int bits) { return shift(Op::shift_left, x, bits); }
Tensor shift_right(const Operand& x, int bits) { return shift(Op::shift_right, x, bits); }
Tensor graph::rotate_left(const Tensor& x, int bits) { return shift(Op::rotate_left, x, bits); }

Tensor select(const Operand& condition, const Operand& a, const Operand& b) {
  const CallSite site(condition.where);
  const Tensor mask = graph::tensor_of(condition, boolean);
  graph::require_dtype("the condition of select", mask, {boolean});
  const auto sides = align("select", a, b, everything);
  const Shape shape = common_shape("select", mask, sides[0]);
  return graph::emit(
      Op::select, {sides[0].dtype(), shape},
      {broadcast_to(mask, shape), broadcast_to(sides[0], shape), broadcast_to(sides[1], shape)});
}

Tensor cast(const Operand& x, DType dtype) {
  const CallSite site(x.where);
  require_user_dtype("the result of a cast", dtype);
  Tensor value = graph::tensor_of(x, dtype);
  if (value.dtype() == dtype) return value;
  return graph::emit(Op::convert, {dtype, value.shape()}, {value});
}

graph::Rules graph::make_rules(ElementwiseOp op) {
#define LOCKSTEP_OP(name, on_partial_sums, additions, formula)              \
  case ElementwiseOp::name:                                                 \
    return {.gradient = [](const Backward& step) -> Tensor {                \
              [[maybe_unused]] const auto& [node, y, g, wanted] = step;     \
              [[maybe_unused]] const Tensor a = step.operand(0);            \
              [[maybe_unused]] const Tensor b =                             \
                  step.operand(static_cast<int>(node.operands.size()) - 1); \
              return formula;                                               \
            },                                                              \
            .shardings = along_any_axis,                                    \
            .partial_sums = PartialSums::on_partial_sums,                   \
            .cost = (additions)};
  switch (op) {
#include "graph/ops/elementwise.def"
  }
#undef LOCKSTEP_OP
  unreachable();
}

}  // namespace lockstep
