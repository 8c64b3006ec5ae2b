#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// Formats that are not read, and are called by their names so that nobody takes them for damage.
namespace lockstep::io {

/// How much of a file's start tells its format.
inline constexpr std::size_t format_head_size = 512;

/// Fails if a file that starts so has such a format. The error's sentence begins with `opening`,
/// and `file` is its subject.
void refuse_foreign_format(const std::string& opening, std::string_view head,
                           const std::string& file = {});
void refuse_foreign_file(const std::filesystem::path& file);

}  // namespace lockstep::io
