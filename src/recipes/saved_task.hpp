#pragma once

#include "lockstep/recipes.hpp"

namespace lockstep::recipes {

/// A run's model. For one that a program saved, a model on the same weights that has its task, and
/// whose outputs are as a run's: a logit for each of two or more classes, or a sigmoid for each
/// tag. `given` is the option `task`, or empty.
Model model_with_task(const Run& run, const std::string& given);

}  // namespace lockstep::recipes
