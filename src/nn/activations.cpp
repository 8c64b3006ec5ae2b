// Where two branches meet at 0, `select` picks the one whose gradient is right there: the gradients
// of `abs` and `relu` are 0 at that point.
#include "lockstep/activations.hpp"

#include <numbers>

#include "graph/ops/rules.hpp"
#include "lockstep/composite.hpp"

namespace lockstep {
namespace {

Tensor exponential_below_zero(const Tensor& x, double alpha) {
  return select(x > 0, x, alpha * expm1(minimum(0, x)));
}

}  // namespace

Tensor elu(const Operand& x) {
  const CallSite site(x.where);
  return exponential_below_zero(graph::floats_of("elu", x), 1);
}

Tensor selu(const Operand& x) {
  const CallSite site(x.where);
  return 1.0507009873554805 *
         exponential_below_zero(graph::floats_of("selu", x), 1.6732632423543772);
}

Tensor gelu(const Operand& x) {
  const CallSite site(x.where);
  const Tensor value = graph::floats_of("gelu", x);
  Tensor result = value * (0.5 * erf(value * (1 / std::numbers::sqrt2)) + 0.5);
  mark_composite("lockstep.gelu", {value}, {result});
  return result;
}

Tensor softplus(const Operand& x) {
  const CallSite site(x.where);
  const Tensor value = graph::floats_of("softplus", x);
  return relu(value) + log1p(exp(select(value > 0, -value, value)));
}

}  // namespace lockstep
