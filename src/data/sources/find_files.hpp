#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// Which files a path means. Every list is sorted, and leaves out hidden files and what desktops
/// and archivers strew about.
namespace lockstep::data {

using Paths = std::vector<std::filesystem::path>;

struct Listing {
  Paths files;
  Paths folders;
};

/// What lies directly in a folder.
Listing list_folder(const std::filesystem::path& folder);

/// A file itself, a folder's contents or a glob's matches. It is an error if there is no such path.
Listing find(const std::string& pattern);

/// The TFRecord files among some files, damaged ones included, so that none is quietly lost.
Paths record_files(const Paths& files);

/// Formats that cannot be decoded count too: such a file gets an error rather than being left out.
bool has_image_name(const std::filesystem::path& file);

/// Whether the name ends as an image's does or, where it says nothing, the bytes start so.
bool is_image_file(const std::filesystem::path& file);

/// The images in a folder and in all folders below it.
Paths images_below(const std::filesystem::path& folder);

}  // namespace lockstep::data
