// What all optimizers share: the schedule, accumulation, clipping and moving averages. Their rules
// are in optimizers.cpp.
#include "lockstep/ops.hpp"
#include "nn/optimizer_state.hpp"
#include "nn/require.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep {
namespace {

constexpr const char* average_slot = "average";

Array checked_rate(double rate) {
  require_not_negative("the learning rate", rate);
  return Array::scalar(static_cast<float>(rate));
}

/// Adds the gradients to their running totals, and replaces them by the means so far. Returns
/// whether this call completes an update.
Tensor accumulate(Optimizer::State& self, Gradients& gradients) {
  const Tensor calls = self.accumulated + 1;
  Tensor is_due = calls >= self.settings.accumulate;
  self.accumulated.assign(select(is_due, 0, calls));
  for (auto& [variable, value] : gradients) {
    const Variable running = self.slot(variable, "accumulated");
    const Tensor total = running + value;
    running.assign(select(is_due, 0, total));
    value = total / self.settings.accumulate;
  }
  return is_due;
}

/// What scales a norm down to `limit`, or else 1.
Tensor clip_factor(const Tensor& squared_norm, double limit) {
  return limit / maximum(sqrt(squared_norm), limit);
}

void clip_gradients(const Clipping& limits, Gradients& gradients) {
  for (auto& [variable, value] : gradients) {
    if (limits.value > 0) value = clip(value, -limits.value, limits.value);
    if (limits.norm > 0) value = value * clip_factor(sum(square(value)), limits.norm);
  }
  if (limits.global_norm == 0) return;
  Tensor total = full({}, 0);
  for (const Gradient& gradient : gradients) total = total + sum(square(gradient.value));
  const Tensor factor = clip_factor(total, limits.global_norm);
  for (Gradient& gradient : gradients) gradient.value = gradient.value * factor;
}

/// As in Keras, the first update starts an average afresh.
void update_average(const Update& update, double momentum) {
  const Variable average = update.slot(average_slot);
  const Tensor weight = update.variable.read();
  update.write(average,
               select(update.step == 1, weight, average * momentum + weight * (1 - momentum)));
}

}  // namespace

Variable Update::slot(const std::string& name) const { return optimizer.slot(variable, name); }

Tensor Update::write(const Variable& target, const Tensor& value) const {
  target.assign(is_due.defined() ? select(is_due, value, target) : value);
  return target.read();
}

Optimizer::State::State(UpdateRule rule, OptimizerSettings given)
    : rule(std::move(rule)),
      settings(std::move(given)),
      learning_rate(make_follower("optimizer/learning_rate", checked_rate(settings.learning_rate))),
      steps(make_follower("optimizer/steps", Array::scalar(0))),
      accumulated(make_follower("optimizer/accumulated", Array::scalar(0))) {
  if (settings.accumulate < 1) {
    fail("accumulate is the number of calls to an update, and cannot be {}.", settings.accumulate);
  }
  for (const double limit : {settings.clip.value, settings.clip.norm, settings.clip.global_norm}) {
    require_not_negative("a limit for clipping", limit);
  }
  require_below_one("ema_momentum", settings.ema_momentum);
}

Variable Optimizer::State::slot(const Variable& variable, const std::string& name) {
  const std::pair key(&state_of(variable), name);
  if (const auto known = slots.find(key); known != slots.end()) return known->second.second;
  Variable made =
      make_follower(fmt::format("optimizer/{}/{}", variable.name(), name), state_of(variable).type);
  if (name == average_slot) {
    // A variable that is unfrozen late has no first update to start its average from.
    state_of(made).initializer = [variable](Random&) { return state_of(variable).value(); };
  }
  slots.emplace(key, std::pair(variable, made));
  return made;
}

std::vector<std::pair<Variable, Variable>> Optimizer::State::averages() const {
  std::vector<std::pair<Variable, Variable>> found;
  for (const auto& [key, slot] : slots) {
    if (key.second == average_slot) found.push_back(slot);
  }
  return found;
}

void Optimizer::State::adopt_averages() const {
  for (const auto& [variable, average] : averages()) variable.set_value(average.value());
}

void Optimizer::swap_averages(Location where) const {
  const CallSite site(where);
  for (const auto& [variable, average] : state_->averages()) {
    const Array own = variable.value();
    variable.set_value(average.value());
    average.set_value(own);
  }
}

Tensor Optimizer::State::rate_after(const Tensor& updates) const {
  if (!settings.schedule) return learning_rate.read();
  Tensor rate = learning_rate * settings.schedule(updates);
  if (rate.rank() != 0) fail("a schedule must give a scalar, but gave {}.", graph::describe(rate));
  return rate;
}

double Optimizer::State::latest_rate() const {
  const double rate = learning_rate.value().item();
  if (!settings.schedule) return rate;
  const auto before = static_cast<float>(std::max(steps.value().item() - 1, 0.0));
  // Where the optimizer is, since a schedule may read variables.
  const Scope scope = state_of(learning_rate).home.value_or(Strategy()).scope();
  return rate * eval(settings.schedule, Array::scalar(before)).item();
}

void Optimizer::apply_gradients(const Gradients& gradients, Location where) const {
  const CallSite site(where);
  if (StepTrace::active() == nullptr) {
    fail(ErrorKind::invalid_state, "apply_gradients works only inside a step.",
         Hint("Call it in a function of your strategy:\n"
              "    auto step = strategy.function([&](const ls::Tensors& batch) -> ls::Tensors {{\n"
              "      auto loss = ...;\n"
              "      optimizer.apply_gradients(ls::gradients(loss, model.trainable_variables()));\n"
              "      return {{{{\"loss\", loss}}}};\n"
              "    }});"));
  }
  for (const auto& [variable, value] : gradients) {
    if (graph::type_of(value) == state_of(variable).type) continue;
    fail("the variable \"{}\" is {}, but its gradient is {}.", variable.name(),
         to_string(state_of(variable).type), graph::describe(value));
  }
  State& self = *state_;
  const Tensor taken = cast(self.steps, f32);
  const Tensor rate = self.rate_after(taken);
  const Tensor step = taken + 1;

  Gradients applied = gradients;
  const Tensor is_due = self.settings.accumulate > 1 ? accumulate(self, applied) : Tensor();
  clip_gradients(self.settings.clip, applied);
  for (const auto& [variable, value] : applied) {
    const auto factor = self.rate_factors.find(&state_of(variable));
    const Tensor own_rate = factor != self.rate_factors.end() ? rate * factor->second : rate;
    const Update update{self, variable, value, own_rate, step, is_due};
    self.rule(update);
    if (self.settings.ema_momentum > 0) update_average(update, self.settings.ema_momentum);
  }
  self.steps.assign(self.steps + (is_due.defined() ? cast(is_due, i32) : full({}, 1, i32)));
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

}  // namespace lockstep
