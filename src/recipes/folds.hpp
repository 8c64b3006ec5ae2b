#pragma once

#include "recipes/job.hpp"
#include "recipes/run_folder.hpp"

namespace lockstep::recipes {

/// Has a model trained on each fold of a job's data, and writes their scores and their predictions
/// into the run's folder. Returns the means of the scores. `backbone` is as in the run's Record.
Scores cross_validate(const Job& whole, const std::string& backbone, const RunFolder& folder,
                      const tune::FoldFunction& train);

/// Once that is done: the model that predicts the mean of the folds'.
Model average_of_folds(const Job& whole, const std::string& backbone, const RunFolder& folder);

}  // namespace lockstep::recipes
