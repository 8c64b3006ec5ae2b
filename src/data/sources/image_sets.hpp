#pragma once

#include "data/examples.hpp"
#include "data/sources/find_files.hpp"

namespace lockstep::io {
class CsvFile;
}

/// The layouts that `data::images` chooses between.
namespace lockstep::data {

/// A label to read.
struct WantedLabel {
  /// What the dataset will call it, and what the data does.
  std::string feature;
  std::string source;
  std::vector<std::string> classes;
};

/// The options' `labels`, or else the one label, which the data calls `source`.
std::vector<WantedLabel> wanted_labels(const ImageOptions& options, const std::string& source);

/// These two fill in the result's `labels`, and leave its `classes` to `data::images`.
ImageSet record_images(const Paths& files, const ImageOptions& options);
ImageSet listed_images(const std::filesystem::path& path, const ImageOptions& options);

ImageSet idx_images(const std::filesystem::path& file, const ImageOptions& options);

/// The images among the files, and below the folders, that `pattern` was found to mean.
ImageSet file_images(const std::string& pattern, const Listing& found, const ImageOptions& options);

/// Whether a column of a CSV file names images.
bool lists_images(const io::CsvFile& file);

/// An example for each file, with its contents as the feature "image".
SharedExamples image_files(std::vector<std::string> files);

}  // namespace lockstep::data
