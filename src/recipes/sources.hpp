#pragma once

#include "data/sources/schema.hpp"
#include "lockstep/table.hpp"
#include "recipes/architectures.hpp"
#include "recipes/input_files.hpp"

// How the recipes open DATA.
namespace lockstep::recipes {

/// For labelled images.
data::ImageOptions image_options(const DataOptions& options);
/// Makes a set number its classes as a model's heads do.
void fix_classes(data::ImageOptions& features, const Heads& heads);
/// For a labelled table of classes. Under `skip_bad_records`, a gap among numbers is a bad record.
data::TableOptions table_options(const DataOptions& options);
/// The options without their labels where a schema has those, as it does for quantities and tags.
DataOptions without_targets(DataOptions options, Task task);

/// DATA and the options' `more`, probed. It holds the text of a table, so let it go soon.
struct Probed {
  Probed(const std::string& data, const DataOptions& options, data::Purpose purpose,
         const data::ImageOptions& features);

  [[nodiscard]] bool is_table() const { return probe.layout() == data::Layout::table; }
  /// Whether it could be read as one, even if it lists images.
  [[nodiscard]] bool has_columns() const;

  /// These add to `remarks` and to `inputs`.
  data::ImageSet images(const data::ImageOptions& features);
  data::TableSet table(const data::TableOptions& options, bool keeps_row_numbers = false);
  /// A table whose dataset has its columns as an "image".
  data::TableSet pixels(data::TableOptions options, const Shape& shape);

  data::Remarks remarks;
  data::Probe probe;
  InputFiles inputs{};
  data::Schema schema{};
};

/// DATA of any layout, with its labels if it has any.
struct Source {
  /// TFRecords that hold no images are left as they are.
  Source(const std::string& path, const DataOptions& options, data::Purpose purpose,
         const std::vector<std::string>& keep = {});

  data::Layout layout{};
  /// Set by the constructor.
  std::optional<data::Dataset> dataset;
  /// For TFRecords, as they are stored.
  std::function<data::Dataset()> records;
  bool has_images = false;
  /// Empty without labels.
  std::vector<std::string> classes;
  std::string label_name;
  /// A table's columns of numbers.
  std::vector<std::string> columns;
  /// Why there are no labels, or no images.
  std::optional<Error> lack;
  InputFiles inputs;
};

/// Reads and decodes all examples, on every core, and returns those that are good.
data::Dataset checked(const data::Dataset& dataset, bool has_images);

}  // namespace lockstep::recipes
