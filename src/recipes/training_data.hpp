#pragma once

#include "data/sources/schema.hpp"
#include "lockstep/splits.hpp"
#include "recipes/architectures.hpp"
#include "recipes/input_files.hpp"

namespace lockstep::recipes {

/// Labelled images, not decoded yet, or the rows of a table.
struct TrainingData {
  /// Opens DATA and its validation data, and says what it has guessed.
  static TrainingData read(const std::string& path, const Options& given, bool is_legacy = false);
  /// With the options' `val_split` or `only_fold` set aside, or with their `folds`.
  [[nodiscard]] TrainingData split(const Options& options) const;
  static TrainingData open(const std::string& path, const Options& options,
                           bool is_legacy = false) {
    return read(path, options, is_legacy).split(options);
  }

  [[nodiscard]] bool is_table() const { return !columns.empty(); }
  /// What "features" holds: a table's columns, or those beside the images.
  [[nodiscard]] const std::vector<std::string>& feature_columns() const {
    return is_table() ? columns : schema.beside;
  }
  /// "3 classes", "46 + 7 classes", "5 tags" or "1 target".
  [[nodiscard]] std::string outputs() const;
  /// Notes the classes with their counts, and what a table's label is learnt from.
  void describe() const;
  /// Tells `train` or `val` from other data, wherever each lies, by its size and some examples.
  [[nodiscard]] std::string identify(const data::Dataset& examples) const;
  /// For `digest` and `val_digest`. With `has_files` it covers the files' names too.
  [[nodiscard]] std::string contents_digest(const data::Dataset& examples, bool has_files) const;

  /// For messages.
  std::string path;
  data::Dataset train;
  /// The classes, tags or targets, as the data spells them.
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

  data::Schema schema{};
  /// The columns of a table that is read as images.
  std::vector<std::string> pixels{};
  /// Those that the option gave to the only head's classes.
  std::vector<std::string> class_names{};
  /// The examples at the end of `train` that have pseudo-labels, and so never validate.
  std::int64_t pseudo_labelled = 0;
  /// For each other example, where the options ask for them, its "group" and its "fold".
  Arrays sides{};
  std::vector<data::Split> folds{};
  /// Of which example is in which part, where DATA itself is split.
  std::string split_digest{};
  /// The fold that `train` and `val` are, from 1, or 0.
  int fold = 0;
  /// As in Scoring, if the only target has few values, and all are whole numbers.
  std::vector<int> grades{};
};

/// Whether `columns` go beside a list's images. In release 0.1 they made it a table, and so they
/// still do unless there is an option that it refused for one.
bool wants_images(const Options& options);

}  // namespace lockstep::recipes
