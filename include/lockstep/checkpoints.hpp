#pragma once

#include <filesystem>
#include <optional>
#include <variant>

#include "lockstep/layer.hpp"
#include "lockstep/metrics.hpp"
#include "lockstep/optimizers.hpp"
#include "lockstep/strategy.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// What a checkpoint can hold. A model is a layer: its weights, what is frozen, and its dropout's
/// place. An optimizer needs the variables that it updates to be tracked too.
using Tracked = std::variant<Layer, Optimizer, Metric, Variable, RandomStream>;

/// For `Checkpoints`.
struct CheckpointOptions {
  /// How many of the latest stay on disk.
  int keep = 3;
  /// Whatever else decides the result. A checkpoint with other settings is refused, by their name.
  Named<std::string> settings{};
};

/// A folder of checkpoints, for a loop of your own; `fit` has `FitOptions::checkpoints`. The folder
/// is locked for as long as this lives. Under MPI every rank makes the calls, and only the chief
/// needs the folder.
class Checkpoints {
 public:
  /// The names in `tracked` must be the same when restoring.
  Checkpoints(const Strategy& strategy, const std::filesystem::path& folder, Named<Tracked> tracked,
              const CheckpointOptions& options = {}, Location where = Location::current());

  /// Saves all that is tracked, and numeric `notes` of your own, such as the step. The file appears
  /// whole or not at all. Weights that are not finite are an error, and are not saved.
  void save(const Arrays& notes = {}, Location where = Location::current()) const;
  /// Restores the latest checkpoint that is intact, from whichever strategy, and returns its notes.
  /// With none saved yet it changes nothing.
  [[nodiscard]] std::optional<Arrays> restore(Location where = Location::current()) const;

 private:
  struct [[gnu::visibility("hidden")]] State;
  std::shared_ptr<State> state_;
};

}  // namespace lockstep

#pragma GCC visibility pop
