#pragma once

#include "classifier.hpp"

// How the commands open DATA.
namespace lockstep::cli {

/// For labelled images.
data::ImageOptions image_options(const DataOptions& options);
/// Makes a set number its classes as a model's heads do.
void fix_classes(data::ImageOptions& features, const Heads& heads);

/// `given`, or if that is empty what the run's training was given for this option.
std::string given_or_remembered(const Model& model, const std::string& given, const char* option);
/// The same for `--image`, `--id` and `--raw-shape`.
DataOptions remembered_features(const Model& model, DataOptions given);

/// Whether DATA is a CSV file of numbers.
bool is_table(const DataOptions& options);
/// For a labelled table.
data::TableOptions table_options(const DataOptions& options);
/// A table's columns as a run's metadata holds them, and back again: none for a run without any.
std::string encode_columns(const std::vector<std::string>& columns);
std::vector<std::string> columns_of(const Model& model);

/// DATA of any layout, with its labels if it has any.
struct Source {
  /// TFRecords that hold no images are left as they are.
  Source(const DataOptions& options, const std::vector<std::string>& keep = {});

  data::Layout layout;
  /// Set by the constructor.
  std::optional<data::Dataset> dataset;
  bool has_images = false;
  /// Empty without labels.
  std::vector<std::string> classes;
  std::string label_name;
  /// A table's columns of numbers.
  std::vector<std::string> columns;
  /// Why there are no labels, or no images.
  std::string lack;
};

/// Reads and decodes all examples, on every core, and returns those that are good.
data::Dataset checked(const data::Dataset& dataset, bool has_images);

/// Lists the first few skipped examples on standard error, and returns how many there are.
std::int64_t report_skipped(const data::Dataset& dataset);

}  // namespace lockstep::cli
