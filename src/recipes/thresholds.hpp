#pragma once

#include "recipes/cases.hpp"

namespace lockstep::recipes {

/// Gives a trained model of tags, for each, the threshold with the best F1 on the out-of-fold or
/// validation predictions. It does nothing for other tasks, or without such predictions.
void choose_thresholds(const Job& job, const RunFolder& folder);

}  // namespace lockstep::recipes
