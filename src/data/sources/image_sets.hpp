#pragma once

#include "data/examples.hpp"
#include "data/sources/find_files.hpp"

namespace lockstep::io {
class CsvFile;
}

/// The layouts that `data::images` chooses between.
namespace lockstep::data {

ImageSet record_images(const Paths& files, const ImageOptions& options);

ImageSet idx_images(const std::filesystem::path& file, const ImageOptions& options);

/// The images among the files, and below the folders, that `pattern` was found to mean.
ImageSet file_images(const std::string& pattern, const Listing& found, const ImageOptions& options);

/// The images that a column of a CSV file names.
ImageSet listed_images(const std::filesystem::path& path, const ImageOptions& options);
/// Whether a CSV file has such a column.
bool lists_images(const io::CsvFile& file);

/// An example for each file, with its contents as the feature "image".
SharedExamples image_files(std::vector<std::string> files);

}  // namespace lockstep::data
