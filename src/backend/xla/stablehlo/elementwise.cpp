// The StableHLO form of each elementwise op.
#include "backend/xla/stablehlo/writer.hpp"

namespace lockstep::backend::xla {
namespace {

/// StableHLO has no erf. CHLO, its companion dialect, has the one that JAX sends, which on a CPU
/// can pass 1 by a rounding.
Value write_erf(Writer& out, const Value& x) {
  const auto bound = [&](float value) {
    return out.convert(out.constant(Array::scalar(value)), x.element);
  };
  return out.op("clamp", {bound(-1), out.like("chlo.erf", {x}), bound(1)}, x.shape, x.element);
}

}  // namespace

Value write_elementwise(Writer& out, const graph::Node& node, const std::vector<Value>& x) {
  using graph::ElementwiseOp;
  const auto bits = [&] { return node.get<graph::attr::Shift>().bits; };
  const auto shifted = [&](std::string_view how, int by) {
    const Value count = out.filled(x[0].shape, Array::scalar(static_cast<std::uint32_t>(by)));
    return out.like(how, {x[0], count});
  };
  switch (static_cast<ElementwiseOp>(node.op)) {
    case ElementwiseOp::stop_gradient: return x[0];
    case ElementwiseOp::convert: return out.convert(x[0], element_of(node.type.dtype));
    case ElementwiseOp::negate: return out.like("negate", x);
    case ElementwiseOp::abs: return out.like("abs", x);
    case ElementwiseOp::sqrt: return out.like("sqrt", x);
    case ElementwiseOp::exp: return out.like("exponential", x);
    case ElementwiseOp::expm1: return out.like("exponential_minus_one", x);
    case ElementwiseOp::log: return out.like("log", x);
    case ElementwiseOp::log1p: return out.like("log_plus_one", x);
    case ElementwiseOp::sin: return out.like("sine", x);
    case ElementwiseOp::cos: return out.like("cosine", x);
    case ElementwiseOp::tanh: return out.like("tanh", x);
    case ElementwiseOp::erf: return write_erf(out, x[0]);
    case ElementwiseOp::sigmoid: return out.like("logistic", x);
    case ElementwiseOp::floor: return out.like("floor", x);
    case ElementwiseOp::add: return out.like("add", x);
    case ElementwiseOp::subtract: return out.like("subtract", x);
    case ElementwiseOp::multiply: return out.like("multiply", x);
    case ElementwiseOp::divide: return out.like("divide", x);
    case ElementwiseOp::maximum: return out.like("maximum", x);
    case ElementwiseOp::minimum: return out.like("minimum", x);
    case ElementwiseOp::pow: return out.like("power", x);
    case ElementwiseOp::bit_and: return out.like("and", x);
    case ElementwiseOp::bit_or: return out.like("or", x);
    case ElementwiseOp::bit_xor: return out.like("xor", x);
    case ElementwiseOp::select: return out.like("select", x);
    case ElementwiseOp::equal: return out.compare("EQ", x[0], x[1]);
    case ElementwiseOp::not_equal: return out.compare("NE", x[0], x[1]);
    case ElementwiseOp::less: return out.compare("LT", x[0], x[1]);
    case ElementwiseOp::less_equal: return out.compare("LE", x[0], x[1]);
    case ElementwiseOp::shift_left: return shifted("shift_left", bits());
    case ElementwiseOp::shift_right: return shifted("shift_right_logical", bits());
    case ElementwiseOp::rotate_left:
      return out.like("or",
                      {shifted("shift_left", bits()), shifted("shift_right_logical", 32 - bits())});
  }
  unreachable();
}

}  // namespace lockstep::backend::xla
