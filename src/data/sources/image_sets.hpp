#pragma once

#include "data/sources/find_files.hpp"
#include "lockstep/data.hpp"

/// The layouts that `data::images` chooses between.
namespace lockstep::data {

ImageSet record_images(const Paths& files, const ImageOptions& options);

ImageSet idx_images(const std::filesystem::path& file, const ImageOptions& options);

/// The images among the files, and below the folders, that `pattern` was found to mean.
ImageSet file_images(const std::string& pattern, const Listing& found, const ImageOptions& options);

}  // namespace lockstep::data
