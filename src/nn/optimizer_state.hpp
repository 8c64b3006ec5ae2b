#pragma once

#include <map>

#include "core/call_site.hpp"
#include "core/handles.hpp"
#include "lockstep/optimizers.hpp"

namespace lockstep {

/// What an optimizer's rule is told, to update one variable.
struct Update {
  /// State of the optimizer's own for this variable, of the same shape and zero at first.
  [[nodiscard]] Variable slot(const std::string& name) const;
  /// Writes a new value, unless gradients are still being accumulated. Returns the value.
  Tensor write(const Variable& target, const Tensor& value) const;

  Optimizer::State& optimizer;
  Variable variable;
  Tensor gradient;
  /// With the schedule's factor.
  Tensor rate;
  /// The number of this update, as an `f32` that starts at 1.
  Tensor step;
  /// Undefined where every call makes an update.
  Tensor is_due;
};

using UpdateRule = std::function<void(const Update&)>;

/// What all optimizers' options have in common.
struct OptimizerSettings {
  double learning_rate;
  Schedule schedule;
  Clipping clip;
  int accumulate;
  double ema_momentum;
};

struct Optimizer::State {
  State(UpdateRule rule, OptimizerSettings given);

  Variable slot(const Variable& variable, const std::string& name);
  /// Inside a step: the rate, with the schedule's factor, once so many updates have been made.
  [[nodiscard]] Tensor rate_after(const Tensor& updates) const;
  /// Outside a step: the rate of the last update.
  [[nodiscard]] double latest_rate() const;
  /// Each variable that has a moving average, with that slot.
  [[nodiscard]] std::vector<std::pair<Variable, Variable>> averages() const;
  /// Gives each of those its average.
  void adopt_averages() const;

  UpdateRule rule;
  OptimizerSettings settings;
  Variable learning_rate;
  Variable steps;
  /// The calls since the last update.
  Variable accumulated;
  /// Factors on the rate, for some variables of a model that outlives the optimizer's use.
  std::map<const Variable::State*, double> rate_factors;
  /// With the variable that each belongs to, which keeps the key's address from being reused.
  std::map<std::pair<const Variable::State*, std::string>, std::pair<Variable, Variable>> slots;
};

/// While it lives, an optimizer's variables hold their moving averages, if it keeps any.
class AveragesInUse {
 public:
  explicit AveragesInUse(const Optimizer& optimizer) {
    for (const auto& [variable, average] : state_of(optimizer).averages()) {
      own_values_.emplace_back(variable, variable.value());
    }
    state_of(optimizer).adopt_averages();
  }
  // NOLINTNEXTLINE(bugprone-exception-escape): a variable takes its own earlier value.
  ~AveragesInUse() {
    for (const auto& [variable, value] : own_values_) variable.set_value(value);
  }
  AveragesInUse(const AveragesInUse&) = delete;
  AveragesInUse& operator=(const AveragesInUse&) = delete;

 private:
  std::vector<std::pair<Variable, Array>> own_values_;
};

template <class Options>
Optimizer make_optimizer(const Options& options, UpdateRule (*make_rule)(const Options&),
                         Location where) {
  const CallSite site(where);
  return handle_to<Optimizer>(std::make_shared<Optimizer::State>(
      make_rule(options), OptimizerSettings{options.learning_rate, options.schedule, options.clip,
                                            options.accumulate, options.ema_momentum}));
}

}  // namespace lockstep
