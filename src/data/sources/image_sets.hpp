#pragma once

#include "data/examples.hpp"
#include "data/sources/probe.hpp"
#include "data/sources/schema.hpp"
#include "lockstep/table.hpp"

/// Opening what a probe has found.
namespace lockstep::data {

/// These two join the probe's parts.
ImageSet open_images(const std::vector<Found>& parts, const ImageOptions& options, Schema& schema,
                     Remarks& remarks);
TableSet open_table(const std::vector<Found>& parts, TableOptions options, Schema& schema,
                    Remarks& remarks, bool keeps_row_numbers = false);

/// A table's dataset, with its features as an "image" of `f32` pixels in a shape.
Dataset pixel_columns(const TableSet& table, const Shape& shape, const std::string& path);

/// The examples of some datasets that have no stages, one after another.
Dataset joined(const std::vector<Dataset>& sets);

/// Whether the options are for labels whose classes are not known yet.
bool is_training_set(const ImageOptions& options);

/// A label to read.
struct WantedLabel {
  /// What the dataset will call it, and what the data does.
  std::string feature;
  std::string source;
  std::vector<std::string> classes;
};

/// The options' `labels`, or else the one label, which the data calls `source`.
std::vector<WantedLabel> wanted_labels(const ImageOptions& options, const std::string& source);

/// These two fill in the result's `labels`, and leave its `classes` to `open_images`.
ImageSet record_images(const Found& found, const ImageOptions& options, Schema& schema,
                       Remarks& remarks);
ImageSet listed_images(SheetFile list, const ImageOptions& options, Schema& schema,
                       Remarks& remarks);

ImageSet idx_images(const std::filesystem::path& file, const ImageOptions& options);

/// The images among the files, and below the folders, that `pattern` was found to mean.
ImageSet file_images(const std::string& pattern, const Listing& found, const ImageOptions& options,
                     Remarks& remarks);

/// One file's rows. Release 0.1 kept row numbers as features, and its runs go on so.
TableSet read_table(SheetFile file, TableOptions options, Schema& schema, Remarks& remarks,
                    bool keeps_row_numbers = false);

/// An example for each file, with its contents as the feature "image".
SharedExamples image_files(std::vector<std::string> files);

}  // namespace lockstep::data
