#pragma once

#include "recipes/recipe.hpp"

namespace lockstep::recipes {

/// Warns of data that can be trained on, but probably not as its owner means it.
void warn_of_doubts(const TrainingData& data, const Recipe& recipe);

}  // namespace lockstep::recipes
