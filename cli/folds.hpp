#pragma once

#include "job.hpp"
#include "lockstep/tune.hpp"
#include "run_folder.hpp"

namespace lockstep::cli {

/// Has a model trained on each fold of a job's data, and writes their scores and their predictions
/// into the run's folder.
void cross_validate(const Job& whole, int folds, const RunFolder& folder,
                    const tune::FoldFunction& train);

}  // namespace lockstep::cli
