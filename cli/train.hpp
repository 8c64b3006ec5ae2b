#pragma once

#include <functional>

#include "commands.hpp"
#include "lockstep/training.hpp"

namespace lockstep::cli {

/// What a scan asks of a run that is one of its trials.
struct Supervision {
  /// Says when to suspend, and shows progress in the place of the run's own lines.
  Callback callback;
  /// The epoch to stop before, given the run's number of them.
  std::function<int(int epochs)> epochs;
};

/// Trains as `train` does, but in silence, and returns the scores that it would print. A run that
/// stops before its last epoch is left unfinished, to be resumed.
Scores train_trial(const TrainCommand& command, const Supervision& supervision);

/// Adds how to go on to what a suspended command says.
Suspended with_advice(const std::string& what_happened, bool overwrite);

}  // namespace lockstep::cli
