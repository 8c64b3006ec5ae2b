#pragma once

#include "data/sources/remarks.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {

/// Appends to the training data those of some examples that the options' file of predictions
/// labels with enough confidence. `may_be_numbered` is as in `match_ids`.
void add_pseudo_labelled(TrainingData& all, const data::Dataset& unlabelled, bool may_be_numbered,
                         const Options& options, data::Remarks& remarks);

}  // namespace lockstep::recipes
