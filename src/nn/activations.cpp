// Where two branches meet at 0, `select` picks the one whose gradient is right there: the gradients
// of `abs` and `relu` are 0 at that point.
#include "lockstep/activations.hpp"

#include "graph/ops/rules.hpp"
#include "lockstep/composite.hpp"

namespace lockstep {
namespace {

Tensor float_operand(std::string_view name, const Operand& x) {
  Tensor value = graph::tensor_of(x);
  graph::require_dtype(name, value, {f32});
  return value;
}

Tensor exponential_below_zero(const Tensor& x, double alpha) {
  return select(x > 0, x, alpha * expm1(minimum(0, x)));
}

/// The chance that a standard normal value exceeds `a` >= 0, as exp(-a^2 / 2) times a polynomial
/// in 1 / (1 + 0.3 a). The least-squares fit leaves gelu and its slope within 3e-8.
Tensor normal_tail(const Tensor& a) {
  const Tensor t = 1 / (1 + 0.3 * a);
  Tensor series = 0.0348150805 * t;
  for (const double term :
       {-0.232521981, 0.498406231, -0.284240097, 0.2833682, 0.0758835822, 0.124288961}) {
    series = (series + term) * t;
  }
  return series * exp(-0.5 * a * a);
}

}  // namespace

Tensor elu(const Operand& x) {
  const CallSite site(x.where);
  return exponential_below_zero(float_operand("elu", x), 1);
}

Tensor selu(const Operand& x) {
  const CallSite site(x.where);
  return 1.0507009873554805 * exponential_below_zero(float_operand("selu", x), 1.6732632423543772);
}

Tensor gelu(const Operand& x) {
  const CallSite site(x.where);
  const Tensor value = float_operand("gelu", x);
  const Tensor tail = normal_tail(abs(value));
  Tensor result = value * select(value > 0, 1 - tail, tail);
  mark_composite("lockstep.gelu", {value}, {result});
  return result;
}

Tensor softplus(const Operand& x) {
  const CallSite site(x.where);
  const Tensor value = float_operand("softplus", x);
  return relu(value) + log1p(exp(select(value > 0, -value, value)));
}

}  // namespace lockstep
