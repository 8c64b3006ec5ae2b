#pragma once

#include "lockstep/optimizers.hpp"

namespace lockstep::recipes {

/// One choice of the option `optimizer`.
struct OptimizerKind {
  Optimizer (*make)(double rate, const Schedule& schedule);
  /// Its usual rates with and without pretrained weights. They are 0 for the optimizers that scale
  /// their steps as Adam does, which take the architecture's rates.
  double fine_tuning_rate = 0;
  double scratch_rate = 0;
};

/// An unknown name is an error.
const OptimizerKind& find_optimizer(const std::string& name);
std::vector<std::string> optimizer_names();

}  // namespace lockstep::recipes
