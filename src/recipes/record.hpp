#pragma once

#include "recipes/running.hpp"

namespace lockstep::recipes {

/// What a run knows about itself. Its checkpoints hold this, and at the end its config.json does.
struct Record {
  /// The settled options whose role is `recipe`.
  Options options{};
  /// The training data's fingerprint. It is empty for a model that is no run.
  std::string data{};
  /// Whether `val` was given. Where it lay is not recorded, since data may move.
  bool has_val = false;
  /// Which fold's run this is, from 1, or 0.
  int fold = 0;
  Precision precision{};
  /// What `Run::scores` gives, once it is known. Release 0.1 recorded none.
  Scores scores{};
  /// For a run that keeps features, a digest of the backbone that they are from.
  std::string backbone{};
  /// Whether `epochs` was chosen to fit a time limit, and so stands for whoever leaves it unset.
  bool is_sized = false;
  /// As in TrainingData. A run that began in release 0.1 has none of them.
  std::string digest{};
  std::string val_digest{};
  std::string split{};
};

/// What a message calls the digest.
inline const std::string digest_name = "DATA whose labels and cells have the digest";

/// Whether the run's model is the average of its folds' models.
bool is_average(const Record& record);

/// JSON, as docs/formats.md describes it.
std::string encode(const Record& record);

/// From a model's metadata or a checkpoint's settings, in this release's form or in that of 0.1.
Record record_in_metadata(const Named<std::string>& metadata);
Record record_in_checkpoint(const Named<std::string>& settings);

/// All that must be equal for two records to be of the same run, as a message should show it.
Named<std::string> identity_of(const Record& record);

}  // namespace lockstep::recipes
