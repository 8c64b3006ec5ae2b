#pragma once

#include "recipes/job.hpp"
#include "recipes/run_folder.hpp"

namespace lockstep::recipes {

/// Examines a trained model on its validation examples, or on a sample of its training ones, and
/// writes the run's page. The model is that of `epoch`, from 1, or with 0 the folds' average.
/// `pause` is called at each batch.
void write_report(const Job& job, int epoch, const RunFolder& folder,
                  const std::function<void()>& pause);

/// About how many examples that takes.
std::int64_t examples_in_report(const TrainingData& data);

}  // namespace lockstep::recipes
