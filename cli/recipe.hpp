#pragma once

#include "augmentation.hpp"
#include "classifier.hpp"

namespace lockstep::cli {

/// `train`'s options with every default filled in. docs/command-line.md gives the rules.
struct Recipe {
  Recipe(const TrainCommand& command, const data::Dataset& images);

  /// Decodes, augments, shuffles and batches.
  [[nodiscard]] data::Dataset training_batches(const data::Dataset& images) const;
  /// Epochs that share an optimizer and a schedule.
  struct Phase {
    int first;
    int end;
    bool is_frozen;
  };
  /// First with the backbone frozen, then without. Either may be missing.
  [[nodiscard]] std::vector<Phase> phases() const;
  /// Warms up, and then decays over `steps`.
  static Schedule schedule(std::int64_t steps);
  [[nodiscard]] Optimizer make_optimizer(std::int64_t steps) const;
  /// By option, as the command line would spell them.
  [[nodiscard]] Named<std::string> describe() const;

  const Architecture* architecture;
  std::string weights;
  std::string pool;
  image::Format format;
  Augmentation augmentation;
  std::int64_t batch;
  int epochs;
  int freeze_epochs;
  std::string optimizer;
  double lr;
  std::string loss;
  std::string class_weight;
  std::uint64_t seed;
};

}  // namespace lockstep::cli
