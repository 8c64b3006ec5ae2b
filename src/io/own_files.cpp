#include "io/own_files.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "io/endian.hpp"
#include "io/file.hpp"

namespace lockstep::io {

namespace fs = std::filesystem;

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

Paths entries_of(const fs::path& folder) {
  Paths paths;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error)) {
    paths.push_back(next->path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string head_of(const fs::path& path, std::size_t count) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return {};
  try {
    return read_head(path, count);
  } catch (const Error&) {
    return {};
  }
}

std::string first_line_of(const fs::path& path) {
  for (std::size_t count = 1024;; count *= 16) {
    const std::string head = head_of(path, count);
    bool in_quotes = false;
    const auto end = std::ranges::find_if(head, [&](char c) {
      if (c == '"') in_quotes = !in_quotes;
      return c == '\n' && !in_quotes;
    });
    if (end != head.end()) return {head.begin(), end};
    if (head.size() < count || head.find('\0') != std::string::npos) return {};
  }
}

bool has_format(const fs::path& path, std::string_view format) {
  std::string head = head_of(path);
  std::erase_if(head, [](unsigned char c) { return c <= ' '; });
  return head.starts_with(fmt::format(R"({{"format":"{}")", format));
}

bool has_entries(const fs::path& path, const std::vector<std::string>& names) {
  constexpr std::uint64_t most_read = 1 << 24;
  constexpr std::size_t length_size = 8;
  std::string header = head_of(path, length_size + 1);
  if (header.size() <= length_size || header.back() != '{') return false;
  header = head_of(
      path, length_size + std::min(load_little_endian<std::uint64_t>(header.data()), most_read));
  return std::ranges::all_of(names, [&](const std::string& name) {
    return header.find('"' + name + "\":") != std::string::npos;
  });
}

void fail_in_the_way(const fs::path& path) {
  fail(ErrorKind::already_exists,
       "{} is there already, and nothing shows that Lockstep wrote it, so it is left alone.",
       Subject(path), Hint("Move it away, or choose another folder."));
}

void require_folder_or_nothing(const fs::path& path) {
  if (std::error_code ignored; is_taken(path) && !fs::is_directory(path, ignored)) {
    fail_in_the_way(path);
  }
}

void remove_files(const Paths& files) {
  for (const fs::path& file : files) {
    std::error_code error;
    fs::remove(file, error);
    if (error) fail("cannot remove {}: {}.", Subject(file), OsError(error));
  }
}

void remove_if_empty(const fs::path& folder) {
  std::error_code ignored;
  if (fs::is_directory(fs::symlink_status(folder, ignored))) fs::remove(folder, ignored);
}

}  // namespace lockstep::io
