#include <cmath>

#include "lockstep/ops.hpp"
#include "nn/optimizer_state.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep {
namespace {

using State = Optimizer::State;

Array checked_rate(double rate) {
  if (!(rate >= 0) || std::isinf(static_cast<float>(rate))) {
    fail("the learning rate must be finite and not negative, but is {}.", rate);
  }
  return Array::scalar(static_cast<float>(rate));
}

void require_fraction(std::string_view name, double value) {
  if (!(value >= 0 && value < 1))
    fail("{} must be at least 0 and below 1, but is {}.", name, value);
}

template <class Options>
std::shared_ptr<State> make_optimizer(const Options& options,
                                      State::Rule (*make_rule)(const Options&), Location where) {
  const CallSite site(where);
  return std::make_shared<State>(
      State{make_rule(options), options.schedule,
            make_follower("optimizer/learning_rate", checked_rate(options.learning_rate)),
            make_follower("optimizer/steps", Array::scalar(0))});
}

State::Rule sgd_rule(const SGDOptions& options) {
  require_fraction("momentum", options.momentum);
  return [momentum = options.momentum](State& self, const Gradient& gradient, const Tensor& rate,
                                       const Tensor& /*step*/) {
    const auto& [variable, g] = gradient;
    if (momentum == 0) return variable.assign(variable - rate * g);
    const Variable velocity = self.slot(variable, "momentum");
    velocity.assign(velocity * momentum - rate * g);
    variable.assign(variable + velocity);
  };
}

/// 1 - decay^step, without the cancellation that f32 would suffer in the first steps.
Tensor bias_correction(double decay, const Tensor& step) { return -expm1(step * std::log(decay)); }

State::Rule adam_rule(const AdamOptions& options) {
  require_fraction("beta_1", options.beta_1);
  require_fraction("beta_2", options.beta_2);
  return [options](State& self, const Gradient& gradient, const Tensor& rate, const Tensor& step) {
    const auto& [variable, g] = gradient;
    // Scalars come first, so that the three updates below can share one pass over memory.
    const Tensor size =
        rate * sqrt(bias_correction(options.beta_2, step)) / bias_correction(options.beta_1, step);
    const Variable m = self.slot(variable, "m");
    const Variable v = self.slot(variable, "v");
    m.assign(m + (g - m) * (1 - options.beta_1));
    v.assign(v + (g * g - v) * (1 - options.beta_2));
    variable.assign(variable - m * size / (sqrt(v) + options.epsilon));
  };
}

}  // namespace

Variable Optimizer::State::slot(const Variable& variable, const std::string& name) {
  const std::pair key(&variable.state(), name);
  if (const auto known = slots.find(key); known != slots.end()) return known->second.second;
  Variable made =
      make_state(fmt::format("optimizer/{}/{}", variable.name(), name), variable.state().type);
  slots.emplace(key, std::pair(variable, made));
  return made;
}

void Optimizer::apply_gradients(const Gradients& gradients, Location where) const {
  const CallSite site(where);
  if (StepTrace::active() == nullptr) {
    fail(
        "apply_gradients works only inside a step:\n"
        "    auto step = strategy.function([&](const ls::Tensors& batch) -> ls::Tensors {{\n"
        "      auto loss = ...;\n"
        "      optimizer.apply_gradients(ls::gradients(loss, model.trainable_variables()));\n"
        "      return {{{{\"loss\", loss}}}};\n"
        "    }});");
  }
  State& self = *state_;
  const Tensor taken = cast(self.steps, f32);
  const Tensor rate =
      self.schedule ? self.learning_rate * self.schedule(taken) : self.learning_rate.read();
  if (rate.rank() != 0) fail("a schedule must give a scalar, but gave {}.", graph::describe(rate));
  const Tensor step = taken + 1;
  for (const Gradient& gradient : gradients) {
    if (graph::type_of(gradient.value) != gradient.variable.state().type) {
      fail("the variable \"{}\" is {}, but its gradient is {}.", gradient.variable.name(),
           to_string(gradient.variable.state().type), graph::describe(gradient.value));
    }
    self.rule(self, gradient, rate, step);
  }
  self.steps.assign(self.steps + 1);
}

double Optimizer::learning_rate(Location where) const {
  return state_->learning_rate.value(where).item();
}

void Optimizer::set_learning_rate(double rate, Location where) const {
  const CallSite site(where);
  state_->learning_rate.set_value(checked_rate(rate));
}

std::int64_t Optimizer::steps(Location where) const {
  return static_cast<std::int64_t>(state_->steps.value(where).item());
}

SGD::SGD(const SGDOptions& options, Location where)
    : Optimizer(make_optimizer(options, sgd_rule, where)) {}

Adam::Adam(const AdamOptions& options, Location where)
    : Optimizer(make_optimizer(options, adam_rule, where)) {}

}  // namespace lockstep
