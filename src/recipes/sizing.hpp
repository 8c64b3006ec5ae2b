#pragma once

#include <chrono>

#include "recipes/recipe.hpp"

namespace lockstep::recipes {

/// The most epochs, up to the recipe's own, with which a whole run should end before a deadline.
/// It times a few steps of a model that is then thrown away. All ranks get the chief's answer.
int epochs_that_fit(const TrainingData& data, const Recipe& recipe,
                    std::chrono::steady_clock::time_point deadline);

/// The arithmetic of that, from the time that training takes for one example.
int epochs_that_fit(const TrainingData& data, const Recipe& recipe, double seconds_per_example,
                    double seconds_left);

}  // namespace lockstep::recipes
