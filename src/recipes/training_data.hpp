#pragma once

#include "recipes/architectures.hpp"
#include "recipes/input_files.hpp"

namespace lockstep::recipes {

/// Labelled images, not decoded yet, or the rows of a table.
struct TrainingData {
  /// Opens DATA and its validation data, and says what it has guessed.
  static TrainingData read(const std::string& path, const Options& options, bool is_legacy = false);
  /// With the options' `val_split` set aside.
  [[nodiscard]] TrainingData split(const Options& options) const;
  static TrainingData open(const std::string& path, const Options& options,
                           bool is_legacy = false) {
    return read(path, options, is_legacy).split(options);
  }

  [[nodiscard]] bool is_table() const { return !columns.empty(); }
  /// Notes the classes with their counts, and what a table's label is learnt from.
  void describe() const;
  /// Tells `train` or `val` from other data, wherever each lies, by its size and some examples.
  [[nodiscard]] std::string identify(const data::Dataset& examples) const;

  /// For messages.
  std::string path;
  data::Dataset train;
  Heads heads{};
  std::optional<data::Dataset> val{};
  /// Whether `val` is data of its own, and no part of DATA.
  bool has_own_val = false;
  /// As the data spells them. The columns are a table's.
  std::vector<std::string> columns{};
  std::string label_name{};
  data::Layout layout{};

  /// For work that began before there were digests. It has none, and no way of decoding images or
  /// of leaving out or centring columns is chosen for it.
  bool is_legacy = false;
  /// Of the class names, all labels, files' names and a table's cells. The second is for data of
  /// its own, and begins with what `identify` gives.
  std::string digest{};
  std::string val_digest{};
  InputFiles inputs{};
};

}  // namespace lockstep::recipes
