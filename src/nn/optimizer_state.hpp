#pragma once

#include <map>

#include "lockstep/optimizers.hpp"

namespace lockstep {

struct Optimizer::State {
  /// Updates one variable. `rate` includes the schedule, and `step` is an `f32` that starts at 1.
  using Rule =
      std::function<void(State& self, const Gradient&, const Tensor& rate, const Tensor& step)>;

  /// State of the optimizer's own for a variable, of the same shape and zero at first.
  Variable slot(const Variable& variable, const std::string& name);

  Rule rule;
  Schedule schedule;
  Variable learning_rate;
  Variable steps;
  /// With the variable that each belongs to, which keeps the key's address from being reused.
  std::map<std::pair<const Variable::State*, std::string>, std::pair<Variable, Variable>> slots{};
};

}  // namespace lockstep
