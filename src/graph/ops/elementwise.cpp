// Ops that work element by element. All operands have the result's shape: broadcasts are nodes.
//   shift_left, shift_right, rotate_left: `number` is the count of bits.
#include <algorithm>
#include <limits>

#include "graph/ops/rules.hpp"

namespace lockstep {
namespace {

using graph::describe;
using graph::Op;
using DTypes = std::initializer_list<DType>;

constexpr DTypes floats = {f32};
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
      fail(
          "the shapes in {} do not match: {} and {}.\n"
          "  Counted from the last axis, sizes must be equal or 1.",
          name, describe(a), describe(b));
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
    fail("the dtypes in {} differ: {} and {}.\n  Convert one with ls::cast.", name, describe(left),
         describe(right));
  }
  graph::require_dtype(name, left, allowed);
  const Shape shape = common_shape(name, left, right);
  return {broadcast_to(left, shape), broadcast_to(right, shape)};
}

Tensor unary(Op op, std::string_view name, const Operand& operand, DTypes allowed = floats) {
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
  return graph::emit(op, graph::type_of(x), {x}, {.number = bits});
}

}  // namespace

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
Tensor maximum(const Operand& a, const Operand& b) {
  return binary(Op::maximum, "maximum", a, b, numbers);
}
Tensor minimum(const Operand& a, const Operand& b) {
  return binary(Op::minimum, "minimum", a, b, numbers);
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

Tensor operator-(const Operand& x) { return unary(Op::negate, "-x", x, {f32, i32}); }
Tensor abs(const Operand& x) { return unary(Op::abs, "abs", x, {f32, i32}); }
Tensor sqrt(const Operand& x) { return unary(Op::sqrt, "sqrt", x); }
Tensor exp(const Operand& x) { return unary(Op::exp, "exp", x); }
Tensor expm1(const Operand& x) { return unary(Op::expm1, "expm1", x); }
Tensor log(const Operand& x) { return unary(Op::log, "log", x); }
Tensor log1p(const Operand& x) { return unary(Op::log1p, "log1p", x); }
Tensor sin(const Operand& x) { return unary(Op::sin, "sin", x); }
Tensor cos(const Operand& x) { return unary(Op::cos, "cos", x); }
Tensor tanh(const Operand& x) { return unary(Op::tanh, "tanh", x); }
Tensor sigmoid(const Operand& x) { return unary(Op::sigmoid, "sigmoid", x); }
Tensor floor(const Operand& x) { return unary(Op::floor, "floor", x); }
Tensor stop_gradient(const Operand& x) {
  return unary(Op::stop_gradient, "stop_gradient", x, everything);
}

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
  Tensor value = graph::tensor_of(x, dtype);
  if (value.dtype() == dtype) return value;
  return graph::emit(Op::convert, {dtype, value.shape()}, {value});
}

Tensor graph::elementwise_gradient(const Backward& step) {
  const Tensor& g = step.upstream;
  const Tensor& y = step.result;
  const Tensor x = step.operand(0);
  const bool first = step.wanted == 0;
  // Where it can, a rule reads the result and not the operand, which then need not be kept.
  switch (step.node.op) {
    case Op::negate: return -g;
    case Op::abs: return select(x > 0, g, select(x < 0, -g, 0));
    case Op::sqrt: return g * 0.5 / y;
    case Op::exp: return g * y;
    case Op::expm1: return g * (y + 1);
    case Op::log: return g / x;
    case Op::log1p: return g / (x + 1);
    case Op::sin: return g * cos(x);
    case Op::cos: return -g * sin(x);
    case Op::tanh: return g * (1 - y * y);
    case Op::sigmoid: return g * (y * (1 - y));
    case Op::floor: return full(x.shape(), 0);
    case Op::add: return g;
    case Op::subtract: return first ? g : -g;
    case Op::multiply: return g * step.operand(1 - step.wanted);
    case Op::divide: return first ? g / step.operand(1) : -(g / step.operand(1) * y);
    case Op::maximum:
    case Op::minimum: {
      const Tensor took_first =
          step.node.op == Op::maximum ? y > step.operand(1) : y < step.operand(1);
      return first ? select(took_first, g, 0) : select(took_first, 0, g);
    }
    case Op::pow: {
      const Tensor p = step.operand(1);
      if (first) return g * select(p == 0, 0, p * pow(x, p - 1));
      return g * select(x == 0, 0, y * log(x));
    }
    case Op::select: return step.wanted == 1 ? select(x, g, 0) : select(x, 0, g);
    default: fail("{} has no gradient.", name_of(step.node.op));
  }
}

std::vector<graph::Cut> graph::elementwise_cuts(const Node& node) {
  std::vector<Cut> cuts(node.type.shape.rank());
  for (int axis = 0; axis < std::ssize(cuts); ++axis) {
    cuts[axis] = {std::vector(node.operands.size(), axis), axis};
  }
  return cuts;
}

}  // namespace lockstep
