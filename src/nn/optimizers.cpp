// Each optimizer's rule for one variable.
#include <cmath>

#include "core/fail.hpp"
#include "lockstep/ops.hpp"
#include "nn/optimizer_state.hpp"

namespace lockstep {
namespace {

void require_fraction(std::string_view name, double value) {
  if (!(value >= 0 && value < 1)) {
    fail("{} must be at least 0 and below 1, but is {}.", name, value);
  }
}

UpdateRule sgd_rule(const SGDOptions& options) {
  require_fraction("momentum", options.momentum);
  return [momentum = options.momentum](const Update& update) {
    Tensor change = -update.rate * update.gradient;
    if (momentum != 0) {
      const Variable velocity = update.slot("momentum");
      change = update.write(velocity, velocity * momentum + change);
    }
    update.write(update.variable, update.variable + change);
  };
}

/// 1 - decay^step, without the cancellation that f32 would suffer in the first steps.
Tensor bias_correction(double decay, const Tensor& step) { return -expm1(step * std::log(decay)); }

UpdateRule adam_rule(const AdamOptions& options) {
  require_fraction("beta_1", options.beta_1);
  require_fraction("beta_2", options.beta_2);
  return [options](const Update& update) {
    const Tensor& g = update.gradient;
    // Scalars come first, so that the three updates below can share one pass over memory.
    const Tensor size = update.rate * sqrt(bias_correction(options.beta_2, update.step)) /
                        bias_correction(options.beta_1, update.step);
    const Variable m = update.slot("m");
    const Variable v = update.slot("v");
    update.write(m, m + (g - m) * (1 - options.beta_1));
    update.write(v, v + (g * g - v) * (1 - options.beta_2));
    update.write(update.variable, update.variable - m * size / (sqrt(v) + options.epsilon));
  };
}

}  // namespace

SGD::SGD(const SGDOptions& options, Location where)
    : Optimizer(make_optimizer(options, sgd_rule, where)) {}

Adam::Adam(const AdamOptions& options, Location where)
    : Optimizer(make_optimizer(options, adam_rule, where)) {}

}  // namespace lockstep
