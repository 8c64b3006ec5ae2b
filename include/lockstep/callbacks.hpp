#pragma once

#include <chrono>
#include <filesystem>

#include "lockstep/training.hpp"

#pragma GCC visibility push(default)

// The built-in callbacks of `fit`. What they remember is in checkpoints.
namespace lockstep {

/// The score that a callback watches.
struct Monitor {
  /// With `automatic`, lower is better for a name that ends in "loss", "error", "mae", "mse" or
  /// "entropy", in any letter case, and else higher.
  enum class Better : std::uint8_t { automatic, lower, higher };

  Monitor(std::string name = "val_loss", Better better = Better::automatic, double min_delta = 0)
      : name(std::move(name)), better(better), min_delta(min_delta) {}
  Monitor(const char* name) : Monitor(std::string(name)) {}

  std::string name;
  Better better;
  /// A smaller gain does not count.
  double min_delta;
};

/// Saves the model into a folder, in the place of the last, whenever the score is the best so far.
Callback BestModel(const std::filesystem::path& folder, const Monitor& monitor = {});

/// For `EarlyStopping`.
struct EarlyStoppingOptions {
  Monitor monitor{};
  /// Training stops once this many epochs in a row have brought no gain.
  int patience = 3;
  /// End with the best epoch's weights, whether or not training stopped early.
  bool restore_best_weights = false;
};

/// Ends training once the score has stopped getting better.
Callback EarlyStopping(const EarlyStoppingOptions& options = {},
                       Location where = Location::current());

/// For `ReduceLROnPlateau`.
struct ReduceLROnPlateauOptions {
  Monitor monitor{};
  /// The rate is multiplied by `factor` each time that this many epochs in a row bring no gain.
  int patience = 10;
  double factor = 0.1;
  double min_learning_rate = 0;
};

/// Cuts the learning rate whenever the score has stopped getting better.
Callback ReduceLROnPlateau(const ReduceLROnPlateauOptions& options = {},
                           Location where = Location::current());

/// Sets the rate before each epoch, from the epoch's number (from 0) and the rate so far. For a
/// rate that changes with each step, give the optimizer a schedule.
Callback LearningRateScheduler(std::function<double(int epoch, double rate)> schedule);

/// Keeps a CSV file with a row for each epoch: its number (from 1), its scores, and the
/// `learning_rate`, `seconds` and `input_seconds` of FitProgress.
Callback CSVLogger(const std::filesystem::path& file);

/// Stops once any of an epoch's scores is not finite. A training loss that is not finite needs no
/// callback: it is an error at its step.
Callback TerminateOnNaN();

/// Suspends training in time to be done before `limit` has passed, counted from this call.
Callback TimeLimit(std::chrono::duration<double> limit);

/// Suspends training on SIGTERM, SIGHUP or Ctrl-C, and ignores SIGPIPE, for as long as it lives.
/// A second Ctrl-C ends the process.
Callback SuspendOnSignal();

}  // namespace lockstep

#pragma GCC visibility pop
