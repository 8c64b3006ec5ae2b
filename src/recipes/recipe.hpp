#pragma once

#include "recipes/architectures.hpp"
#include "recipes/augmentation.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {

/// Options that have been settled on some data, and what follows from them.
struct Recipe {
  /// Settles options that have been validated. docs/command-line.md gives the rules.
  Recipe(const Options& given, const TrainingData& data);

  /// Epochs that share an optimizer and a schedule.
  struct Phase {
    [[nodiscard]] Schedule schedule(std::int64_t steps) const;

    int first;
    int end;
    bool is_frozen;
    /// Whether the heads train on features that the backbone has given once.
    bool keeps_features;
    /// A preset's head, before fine-tuning, gets all of `fast`'s passes within its few epochs.
    int passes_per_epoch;
    /// For the batch and the optimizer.
    Options options;
  };
  /// First with the backbone frozen, then without. Either may be missing.
  [[nodiscard]] std::vector<Phase> phases() const;

  /// Makes an example fit for scoring. A table's rows are so already.
  [[nodiscard]] data::Dataset prepared(const data::Dataset& examples) const;
  /// The same for training, with augmentation.
  [[nodiscard]] data::Dataset augmented(const data::Dataset& examples) const;
  /// "images" or "rows".
  [[nodiscard]] const char* unit() const { return is_table ? "rows" : "images"; }

  /// Each one that applies to the architecture is set.
  Options options;
  bool is_table;
  /// Those that it was settled on.
  std::int64_t examples;
  /// False for thumbnails too.
  bool has_photos = false;
  /// False for a run whose checkpoints are from a release that kept no features.
  bool may_keep_features = true;
  image::Format format{};
  /// The mean share of an image that is left of it, where no `fit` was given.
  double kept_by_unasked_crop = 1;
  Augmentation augmentation;
  /// The options worth showing, by name: the main ones, and those that were given or are unusual.
  Named<std::string> summary{};
};

/// The validation score that decides which epoch or trial is best.
std::string monitor_of(const Options& options, const Heads& heads);

/// Enough to show the network about `wanted` examples, within limits.
int epochs_to_show(std::int64_t wanted, std::int64_t examples, int least, int most);
/// The defaults of `epochs` from pretrained weights, and of `batch` without them.
int fine_tuning_epochs(std::int64_t examples);
std::int64_t scratch_batch(std::int64_t examples);

}  // namespace lockstep::recipes
