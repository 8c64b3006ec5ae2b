// Each optimizer's rule for one variable.
#include <algorithm>
#include <cmath>

#include "lockstep/ops.hpp"
#include "nn/keras_names.hpp"
#include "nn/optimizer_state.hpp"
#include "nn/require.hpp"

namespace lockstep {
namespace {

/// Moves a slot towards `value`, keeping the share `decay`, and returns it.
Tensor update_ema(const Update& update, const std::string& name, const Tensor& value,
                  double decay) {
  const Variable slot = update.slot(name);
  return update.write(slot, slot + (value - slot) * (1 - decay));
}

/// Adds `change` to what is left of the earlier ones, and returns that sum.
Tensor apply_momentum(const Update& update, const Tensor& change, double momentum) {
  if (momentum == 0) return change;
  const Variable velocity = update.slot("momentum");
  return update.write(velocity, velocity * momentum + change);
}

UpdateRule sgd_rule(const SGDOptions& options) {
  require_below_one("momentum", options.momentum);
  return [momentum = options.momentum, nesterov = options.nesterov](const Update& update) {
    const Tensor change = -update.rate * update.gradient;
    const Tensor velocity = apply_momentum(update, change, momentum);
    update.write(update.variable,
                 update.variable + (nesterov ? velocity * momentum + change : velocity));
  };
}

UpdateRule rmsprop_rule(const RMSpropOptions& options) {
  require_below_one("rho", options.rho);
  require_below_one("momentum", options.momentum);
  require_not_negative("epsilon", options.epsilon);
  return [options](const Update& update) {
    const Tensor& g = update.gradient;
    Tensor second_moment = update_ema(update, "v", g * g, options.rho);
    // Under a steady gradient, rounding can take this difference below 0.
    if (options.centered)
      second_moment = relu(second_moment - square(update_ema(update, "m", g, options.rho)));
    const Tensor change = update.rate * g / sqrt(second_moment + options.epsilon);
    update.write(update.variable,
                 update.variable - apply_momentum(update, change, options.momentum));
  };
}

/// 1 - decay^step, without the cancellation that f32 would suffer in the first steps.
Tensor bias_correction(double decay, const Tensor& step) { return -expm1(step * std::log(decay)); }

template <class Options>
void validate_moments(const Options& options) {
  require_below_one("beta_1", options.beta_1);
  require_below_one("beta_2", options.beta_2);
  require_not_negative("epsilon", options.epsilon);
}

/// Adam's step, taken from `start`.
template <class Options>
void adam_step(const Update& update, const Options& options, const Tensor& start) {
  const Tensor& g = update.gradient;
  // Scalars come first, so that the three updates below can share one pass over memory.
  const Tensor size = update.rate * sqrt(bias_correction(options.beta_2, update.step)) /
                      bias_correction(options.beta_1, update.step);
  const Tensor m = update_ema(update, "m", g, options.beta_1);
  const Tensor v = update_ema(update, "v", g * g, options.beta_2);
  update.write(update.variable, start - m * size / (sqrt(v) + options.epsilon));
}

UpdateRule adam_rule(const AdamOptions& options) {
  validate_moments(options);
  return [options](const Update& update) { adam_step(update, options, update.variable.read()); };
}

UpdateRule adamw_rule(const AdamWOptions& options) {
  validate_moments(options);
  require_not_negative("weight_decay", options.weight_decay);
  return [options](const Update& update) {
    const std::string path = "/" + update.variable.name() + "/";
    const bool is_spared = std::ranges::any_of(options.no_decay, [&](const std::string& part) {
      return path.find("/" + part + "/") != std::string::npos;
    });
    const Tensor w = update.variable.read();
    adam_step(update, options, is_spared ? w : w - w * (update.rate * options.weight_decay));
  };
}

/// The logarithm of the factor by which Nadam's momentum stays below beta_1 at a step.
Tensor log_damping(const Tensor& step) { return log1p(-0.5 * exp(step * std::log(0.96))); }

/// 1 - the product of Nadam's momenta up to a step. It follows from the step alone, and so needs no
/// state: past 512 steps the damping is below 1e-9.
Tensor nadam_correction(double beta_1, const Tensor& step) {
  const Tensor steps = cast(iota({512}), f32) + 1;
  return -expm1(step * std::log(beta_1) + sum(select(steps <= step, log_damping(steps), 0)));
}

UpdateRule nadam_rule(const AdamOptions& options) {
  validate_moments(options);
  return [options](const Update& update) {
    const Tensor& g = update.gradient;
    const double beta = options.beta_1;
    const Tensor now = update.step;
    const Tensor of_g = (1 - beta * exp(log_damping(now))) / nadam_correction(beta, now);
    const Tensor of_m = beta * exp(log_damping(now + 1)) / nadam_correction(beta, now + 1);
    const Tensor of_v = 1 / bias_correction(options.beta_2, now);
    const Tensor m = update_ema(update, "m", g, beta);
    const Tensor v = update_ema(update, "v", g * g, options.beta_2);
    update.write(update.variable, update.variable - (m * of_m + g * of_g) * update.rate /
                                                        (sqrt(v * of_v) + options.epsilon));
  };
}

template <class Kind>
Optimizer with_defaults() {
  return Kind();
}

}  // namespace

Optimizer::Optimizer(const std::string& name, Location where) {
  const CallSite site(where);
  static const Named<Optimizer (*)()> all = {{"sgd", with_defaults<SGD>},
                                             {"rmsprop", with_defaults<RMSprop>},
                                             {"adam", with_defaults<Adam>},
                                             {"adamw", with_defaults<AdamW>},
                                             {"nadam", with_defaults<Nadam>}};
  *this = find_by_name("optimizer", name, all).second();
}

SGD::SGD(const SGDOptions& options, Location where)
    : Optimizer(make_optimizer(options, sgd_rule, where)) {}

RMSprop::RMSprop(const RMSpropOptions& options, Location where)
    : Optimizer(make_optimizer(options, rmsprop_rule, where)) {}

Adam::Adam(const AdamOptions& options, Location where)
    : Optimizer(make_optimizer(options, adam_rule, where)) {}

Nadam::Nadam(const AdamOptions& options, Location where)
    : Optimizer(make_optimizer(options, nadam_rule, where)) {}

AdamW::AdamW(const AdamWOptions& options, Location where)
    : Optimizer(make_optimizer(options, adamw_rule, where)) {}

}  // namespace lockstep
