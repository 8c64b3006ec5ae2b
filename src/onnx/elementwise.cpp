// The ONNX form of each elementwise op.
#include "core/unreachable.hpp"
#include "onnx/values.hpp"

namespace lockstep::onnx {
namespace {

using Names = std::vector<std::string>;

bool is_zero(const Values& values, Id id) {
  const Node& node = values.graph[id];
  if (node.op == Op::broadcast) return is_zero(values, node.operands[0]);
  return node.op == Op::constant && node.type.shape.rank() == 0 && values.array(id).at(0) == 0;
}

std::string shifted(Writer& out, const std::string& x, int bits, bool to_left) {
  return out.op("BitShift", {x, out.constant(Array::scalar(static_cast<std::uint32_t>(bits)))},
                {{"direction", std::string(to_left ? "LEFT" : "RIGHT")}});
}

std::string write(Writer& out, const Node& node, DType from, const Names& x) {
  using graph::ElementwiseOp;
  const auto one = [&] { return out.constant(Array::scalar(1.F)); };
  const auto bits = [&] { return node.get<graph::attr::Shift>().bits; };
  const auto logical = [&](const std::string& op) {
    return out.op(from == boolean ? op : "Bitwise" + op, x);
  };
  // Runtimes compare and select few types but numbers.
  const bool is_small = from == u8 || from == boolean;
  const auto wide = [&](const std::string& each) { return is_small ? out.cast(each, i32) : each; };
  const auto compare = [&](const char* op) { return out.op(op, {wide(x[0]), wide(x[1])}); };
  switch (static_cast<ElementwiseOp>(node.op)) {
    case ElementwiseOp::stop_gradient: return x[0];
    case ElementwiseOp::convert: return out.cast(x[0], node.type.dtype);
    case ElementwiseOp::negate: return out.op("Neg", x);
    case ElementwiseOp::abs: return out.op("Abs", x);
    case ElementwiseOp::sqrt: return out.op("Sqrt", x);
    case ElementwiseOp::exp: return out.op("Exp", x);
    case ElementwiseOp::expm1: return out.op("Sub", {out.op("Exp", x), one()});
    case ElementwiseOp::log: return out.op("Log", x);
    case ElementwiseOp::log1p: return out.op("Log", {out.op("Add", {x[0], one()})});
    case ElementwiseOp::sin: return out.op("Sin", x);
    case ElementwiseOp::cos: return out.op("Cos", x);
    case ElementwiseOp::tanh: return out.op("Tanh", x);
    case ElementwiseOp::erf: return out.op("Erf", x);
    case ElementwiseOp::sigmoid: return out.op("Sigmoid", x);
    case ElementwiseOp::floor: return out.op("Floor", x);
    case ElementwiseOp::add: return out.op("Add", x);
    case ElementwiseOp::subtract: return out.op("Sub", x);
    case ElementwiseOp::multiply: return out.op("Mul", x);
    case ElementwiseOp::divide: return out.op("Div", x);
    case ElementwiseOp::maximum: return out.op("Max", x);
    case ElementwiseOp::minimum: return out.op("Min", x);
    case ElementwiseOp::pow: return out.op("Pow", x);
    case ElementwiseOp::bit_and: return logical("And");
    case ElementwiseOp::bit_or: return logical("Or");
    case ElementwiseOp::bit_xor: return logical("Xor");
    case ElementwiseOp::select: {
      const std::string chosen = out.op("Where", {x[0], wide(x[1]), wide(x[2])});
      return is_small ? out.cast(chosen, from) : chosen;
    }
    case ElementwiseOp::equal: return compare("Equal");
    case ElementwiseOp::not_equal: return out.op("Not", {compare("Equal")});
    case ElementwiseOp::less: return compare("Less");
    case ElementwiseOp::less_equal: return compare("LessOrEqual");
    case ElementwiseOp::shift_left: return shifted(out, x[0], bits(), true);
    case ElementwiseOp::shift_right: return shifted(out, x[0], bits(), false);
    case ElementwiseOp::rotate_left:
      return out.op("BitwiseOr",
                    {shifted(out, x[0], bits(), true), shifted(out, x[0], 32 - bits(), false)});
  }
  unreachable();
}

}  // namespace

Value write_elementwise(Values& values, Id id) {
  const Node& node = values.graph[id];
  const std::vector<Id>& operands = node.operands;
  const Layout layout = values.layout_of(operands);
  // Runtimes fuse this one with what comes before it.
  if (node.op == Op::maximum && node.type.dtype == f32 && is_zero(values, operands[1])) {
    return {values.out.op("Relu", {values.whole(operands[0], layout)}), layout};
  }
  // One operand must have the result's shape.
  const bool has_whole = std::ranges::any_of(
      operands, [&](Id each) { return values.graph[each].op != Op::broadcast; });
  Names names;
  for (const Id operand : operands) {
    names.push_back(has_whole || !names.empty() ? values.compact(operand, layout)
                                                : values.whole(operand, layout));
  }
  return {write(values.out, node, values.graph[operands.back()].type.dtype, names), layout};
}

}  // namespace lockstep::onnx
