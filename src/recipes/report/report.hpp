#pragma once

#include "recipes/job.hpp"
#include "recipes/run_folder.hpp"

namespace lockstep::recipes {

/// Examines a trained model on its validation examples, or on a sample of its training ones, and
/// writes the run's page. `pause` is called every few batches.
void write_report(const Job& job, const RunFolder& folder, const std::function<void()>& pause);

}  // namespace lockstep::recipes
