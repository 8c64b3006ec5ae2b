#pragma once

#include "lockstep/table.hpp"
#include "recipes/architectures.hpp"

// How the recipes open DATA.
namespace lockstep::recipes {

/// For labelled images.
data::ImageOptions image_options(const DataOptions& options);
/// Makes a set number its classes as a model's heads do.
void fix_classes(data::ImageOptions& features, const Heads& heads);

/// Whether DATA is a CSV file of numbers.
bool is_table(const std::string& path, const DataOptions& options);
/// For a labelled table.
data::TableOptions table_options(const DataOptions& options);

/// DATA of any layout, with its labels if it has any.
struct Source {
  /// TFRecords that hold no images are left as they are.
  Source(const std::string& path, const DataOptions& options,
         const std::vector<std::string>& keep = {});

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
  std::optional<Error> lack;
};

/// Reads and decodes all examples, on every core, and returns those that are good.
data::Dataset checked(const data::Dataset& dataset, bool has_images);

}  // namespace lockstep::recipes
