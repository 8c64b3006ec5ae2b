#pragma once

#include "training_data.hpp"

namespace lockstep::cli {

/// Trains as `train` does, but in silence, and returns the scores that it would print. The scan's
/// `supervisor` says when to suspend, and shows the progress.
Scores train_trial(const TrainCommand& command, const TrainingData& data,
                   const Callback& supervisor);

/// Adds how to go on to what a suspended command says.
Suspended with_advice(const std::string& what_happened, bool overwrite);

}  // namespace lockstep::cli
