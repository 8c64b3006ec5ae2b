#pragma once

#include "recipes/job.hpp"
#include "recipes/run_folder.hpp"

namespace lockstep::recipes {

/// The epoch whose weights a model ends with, from 1, and its scores.
struct Outcome {
  int epoch;
  Scores scores;
};

/// Fits a job's phases in turn, each from the folder's latest checkpoint. `settings` are those of
/// its checkpoints. Without `job.kept`, a phase that keeps features must be over already.
Outcome fit_phases(const Job& job, const RunFolder& folder, const Named<std::string>& settings,
                   const std::vector<Callback>& alarms);

}  // namespace lockstep::recipes
