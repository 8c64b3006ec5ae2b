#pragma once

#include "data/sources/remarks.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {

/// Appends to the training data those of some examples that the options' file of predictions
/// labels with enough confidence.
void add_pseudo_labelled(TrainingData& all, const data::Dataset& unlabelled, const Options& options,
                         data::Remarks& remarks);

}  // namespace lockstep::recipes
