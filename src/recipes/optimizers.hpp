#pragma once

#include "lockstep/recipes.hpp"

namespace lockstep::recipes {

/// One choice of the option `optimizer`.
struct OptimizerKind {
  Optimizer (*make)(const Options& options, const Schedule& schedule, const Layer& model);
  /// Its usual rates with and without pretrained weights. They are 0 for the optimizers that scale
  /// their steps as Adam does, which take the architecture's rates.
  double fine_tuning_rate = 0;
  double scratch_rate = 0;
};

/// An unknown name is an error.
const OptimizerKind& find_optimizer(const std::string& name);
std::vector<std::string> optimizer_names();

/// By the settled options `optimizer`, `lr`, `weight_decay`, `layer_decay` and `ema`.
Optimizer make_optimizer(const Options& options, const Schedule& schedule, const Layer& model);

}  // namespace lockstep::recipes
