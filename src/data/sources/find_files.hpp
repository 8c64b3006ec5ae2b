#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/sources/remarks.hpp"

/// Which files a path means. Every list is sorted, and leaves out hidden files and what desktops
/// and archivers strew about.
namespace lockstep::data {

using Paths = std::vector<std::filesystem::path>;

struct Listing {
  Paths files;
  Paths folders;
};

/// The last part of a path, whether or not a slash follows it, and whether or not that is a dot.
std::string name_of(const std::filesystem::path& path);

/// Sorts paths into files and folders.
Listing sort_out(Paths paths);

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

/// The images in a folder and in all folders below it. A link to a parent folder is not followed.
Paths images_below(const std::filesystem::path& folder, Remarks& remarks);

/// The first file in or below a folder that `is_wanted` holds for, or else an empty path.
std::filesystem::path first_below(const std::filesystem::path& folder,
                                  bool (*is_wanted)(const std::filesystem::path&));

/// For a listing that has nothing to read: fails if TFRecord files lie deeper, and says where.
void refuse_deeper_records(const std::string& pattern, const Listing& found);

/// Warns where names such as "a-00001-of-00004" show that a shard is not on the disk.
void warn_of_missing_shards(const Paths& records, Remarks& remarks);

}  // namespace lockstep::data
