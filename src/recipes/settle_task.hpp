#pragma once

#include "recipes/training_data.hpp"

namespace lockstep::recipes {

/// Gives a task its loss and its labels, and refuses the options that are for another.
void settle_task(Options& options, const TrainingData& data);

}  // namespace lockstep::recipes
