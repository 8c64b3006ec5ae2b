#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Lockstep removes or replaces a file only if its contents show that Lockstep wrote it.
namespace lockstep::io {

using Paths = std::vector<std::filesystem::path>;

/// Whether anything has that name, a broken link included.
bool is_taken(const std::filesystem::path& path);

/// What a folder holds, sorted. It is nothing for a path that cannot be listed.
Paths entries_of(const std::filesystem::path& folder);

/// The start of a file, and the first row of a CSV file. They are empty for anything that cannot be
/// read.
std::string head_of(const std::filesystem::path& path, std::size_t count = 1024);
std::string first_line_of(const std::filesystem::path& path);

/// Whether it starts as our JSON files of this format do.
bool has_format(const std::filesystem::path& path, std::string_view format);

/// Whether it is a safetensors file whose header, as far as it is there, names all of these.
bool has_entries(const std::filesystem::path& path, const std::vector<std::string>& names);

/// For a file that is not ours, and has a name that we need.
[[noreturn]] void fail_in_the_way(const std::filesystem::path& path);
/// Fails for anything but a folder, or nothing.
void require_folder_or_nothing(const std::filesystem::path& path);

void remove_files(const Paths& files);
/// Leaves a link, and a folder that holds anything.
void remove_if_empty(const std::filesystem::path& folder);

}  // namespace lockstep::io
