#pragma once

#include "recipes/architectures.hpp"
#include "recipes/augmentation.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {

/// Options that have been settled on some data, and what follows from them.
struct Recipe {
  /// Settles options that have been validated. docs/command-line.md gives the rules.
  Recipe(const Options& given, const TrainingData& data);

  /// Decodes, augments, shuffles and batches.
  [[nodiscard]] data::Dataset training_batches(const data::Dataset& examples) const;
  /// What makes an example fit for scoring: none for a table's rows.
  [[nodiscard]] data::Transform preparation() const;
  [[nodiscard]] data::Dataset prepared(const data::Dataset& examples) const;
  /// "images" or "rows".
  [[nodiscard]] const char* unit() const { return is_table ? "rows" : "images"; }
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

  /// Each one that applies to the architecture is set.
  Options options;
  bool is_table;
  image::Format format{};
  Augmentation augmentation;
  /// The options worth showing, by name: the main ones, and those that were given or are unusual.
  Named<std::string> summary{};
};

}  // namespace lockstep::recipes
