#pragma once

#include "recipes/architectures.hpp"

namespace lockstep::recipes {

/// From each head's probabilities and an "id". `with_probabilities` is for the table.
Predictions make_predictions(const Arrays& results, const Heads& heads, bool with_probabilities);

}  // namespace lockstep::recipes
