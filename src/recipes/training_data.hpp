#pragma once

#include "recipes/architectures.hpp"

namespace lockstep::recipes {

/// Labelled images, not decoded yet, or the rows of a table.
struct TrainingData {
  /// Opens DATA and `val`, or sets `val_split` aside.
  static TrainingData open(const std::string& path, const Options& options);

  [[nodiscard]] bool is_table() const { return !columns.empty(); }
  /// Notes what a table's label is learnt from, as an id among those would spoil the scores.
  void report_columns() const;
  /// Tells `train` or `val` from other data, wherever each lies, by its size and some examples.
  [[nodiscard]] std::string identify(const data::Dataset& examples) const;

  /// For messages.
  std::string path;
  data::Dataset train;
  Heads heads{};
  std::optional<data::Dataset> val{};
  /// Whether `val` is data of its own, and no part of DATA.
  bool has_own_val = false;
  /// A table's, as it spells them.
  std::vector<std::string> columns{};
  std::string label_name{};
};

}  // namespace lockstep::recipes
