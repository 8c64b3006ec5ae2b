#include "data/sources/find_files.hpp"

#include <glob.h>

#include <algorithm>
#include <memory>
#include <regex>
#include <set>

#include "core/fail.hpp"
#include "data/image/codecs.hpp"
#include "data/sources/names.hpp"
#include "io/file.hpp"
#include "io/text.hpp"
#include "io/tfrecord.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t head_size = 64;

bool is_clutter(const fs::path& path) {
  const std::string name = io::lower_case(path.filename().string());
  return name.starts_with('.') ||
         is_one_of(name, {"thumbs.db", "desktop.ini", "__macosx", "@eadir"});
}

bool has_companion_name(const fs::path& file) {
  return is_one_of(
      io::lower_case(file.extension().string()),
      {".txt",   ".md", ".csv",   ".tsv", ".json",  ".yaml", ".yml", ".xml",    ".html", ".pdf",
       ".pbtxt", ".py", ".jsonl", ".idx", ".index", ".crc",  ".md5", ".sha256", ".zip",  ".npy"});
}

bool has_record_name(const fs::path& file) {
  const std::string name = io::lower_case(file.filename().string());
  return name.find(".tfrec") != std::string::npos || name.find(".record") != std::string::npos;
}

/// What the shards of one set have in common.
std::string name_without_digits(const fs::path& file) {
  std::string name = file.filename().string();
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return name;
}

Paths expand_glob(const std::string& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&matches, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE, nullptr, &matches) != 0) {
    fail(ErrorKind::not_found, "no file matches {}.", Subject(pattern), Hint("Check the pattern."));
  }
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

bool contains(const fs::path& outer, const fs::path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

/// `above` holds the real paths of the folders on the way here, as a link may lead back to one.
void collect_images(const fs::path& folder, Paths above, Paths& images, Remarks& remarks) {
  const Listing listing = list_folder(folder);
  std::error_code ignored;
  fs::path real = fs::canonical(folder, ignored);
  if (std::ranges::any_of(above, [&](const fs::path& each) { return contains(real, each); })) {
    return remarks.warn("{} is a link to a folder above it, and is not followed.", folder.string());
  }
  above.push_back(std::move(real));
  std::ranges::copy_if(listing.files, std::back_inserter(images), is_image_file);
  for (const fs::path& inner : listing.folders) collect_images(inner, above, images, remarks);
}

fs::path first_within(const fs::path& folder, bool (*is_wanted)(const fs::path&), int depth) {
  const Listing listing = list_folder(folder);
  if (const auto file = std::ranges::find_if(listing.files, is_wanted);
      file != listing.files.end()) {
    return *file;
  }
  for (const fs::path& inner : depth > 0 ? listing.folders : Paths()) {
    if (fs::path file = first_within(inner, is_wanted, depth - 1); !file.empty()) return file;
  }
  return {};
}

}  // namespace

std::string name_of(const fs::path& path) {
  const fs::path whole = fs::absolute(path.empty() ? "." : path).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

Listing sort_out(Paths paths) {
  std::ranges::sort(paths);
  Listing listing;
  for (fs::path& path : paths) {
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    // A broken link stays among the files, and is reported if it turns out to be wanted.
    if (is_clutter(path) || fs::is_other(status)) continue;
    (fs::is_directory(status) ? listing.folders : listing.files).push_back(std::move(path));
  }
  return listing;
}

Listing list_folder(const fs::path& folder) {
  Paths paths;
  std::error_code code;
  for (fs::directory_iterator next(folder, code), end; !code && next != end; next.increment(code)) {
    paths.push_back(next->path());
  }
  if (code) fail("cannot list {}: {}.", Subject(folder.string()), OsError(code));
  return sort_out(std::move(paths));
}

Listing find(const std::string& pattern) {
  std::error_code code;
  const fs::file_status status = fs::status(pattern, code);
  if (fs::is_directory(status)) return list_folder(pattern);
  if (fs::is_other(status)) {
    fail(ErrorKind::io, "{} is a pipe or a device.", Subject(pattern),
         Hint("Save the data to a file."));
  }
  if (fs::exists(status)) return {.files = {pattern}, .folders = {}};
  if (pattern.find_first_of("*?[{") != std::string::npos) return sort_out(expand_glob(pattern));
  if (status.type() != fs::file_type::not_found) {
    fail("cannot read {}: {}.", Subject(pattern), OsError(code));
  }
  fail(ErrorKind::not_found, "{}: there is no such file or folder.", Subject(pattern),
       Hint("Check the path."));
}

Paths record_files(const Paths& files) {
  Paths records;
  Paths unknown;
  std::set<std::string> shard_names;
  for (const fs::path& file : files) {
    if (has_image_name(file)) continue;
    if ((has_record_name(file) && !has_companion_name(file)) || io::is_tfrecord_file(file)) {
      records.push_back(file);
      shard_names.insert(name_without_digits(file));
    } else {
      unknown.push_back(file);
    }
  }
  if (records.empty()) return records;
  // Beside a shard, a file is taken for a damaged one unless it is plainly something else.
  for (const fs::path& file : unknown) {
    const bool is_marker = file.filename().string().starts_with('_');
    const bool is_companion = is_marker || has_companion_name(file) ||
                              io::starts_like_text(io::read_head(file, head_size));
    if (!is_companion || shard_names.contains(name_without_digits(file))) records.push_back(file);
  }
  std::ranges::sort(records);
  return records;
}

bool has_image_name(const fs::path& file) {
  return is_one_of(io::lower_case(file.extension().string()),
                   {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif",
                    ".tiff", ".heic", ".avif", ".ppm", ".pgm", ".pbm", ".pnm"});
}

bool is_image_file(const fs::path& file) {
  if (has_image_name(file)) return true;
  return !has_companion_name(file) && image::is_encoded(io::read_head(file, head_size));
}

Paths images_below(const fs::path& folder, Remarks& remarks) {
  const fs::path whole = fs::absolute(folder).lexically_normal();
  const fs::path parent = (whole.has_filename() ? whole : whole.parent_path()).parent_path();
  Paths images;
  std::error_code ignored;
  collect_images(folder, {fs::canonical(parent, ignored)}, images, remarks);
  return images;
}

fs::path first_below(const fs::path& folder, bool (*is_wanted)(const fs::path&)) {
  // The limit also ends a circle of links.
  constexpr int deepest = 6;
  return first_within(folder, is_wanted, deepest);
}

void refuse_deeper_records(const std::string& pattern, const Listing& found) {
  const auto is_record = [](const fs::path& file) {
    return fs::is_regular_file(file) && io::is_tfrecord_file(file);
  };
  for (const fs::path& folder : found.folders) {
    if (const fs::path file = first_below(folder, is_record); !file.empty()) {
      fail(ErrorKind::not_found, "{} leads to folders of TFRecord files, not to the files.",
           Subject(pattern),
           Hint("Name one folder, such as {}, or give a pattern that matches the files.",
                file.parent_path().string()));
    }
  }
}

void warn_of_missing_shards(const Paths& records, Remarks& remarks) {
  static const std::regex numbered(R"((.*\D|)(\d{1,7})([-_]of[-_](\d{1,7})(?:\D.*)?))");
  std::set<std::string> seen;
  for (const fs::path& file : records) {
    const std::string name = file.filename().string();
    std::smatch parts;
    if (!std::regex_match(name, parts, numbered)) continue;
    const auto width =
        name[parts.position(4)] == '0' || name[parts.position(2)] == '0' ? parts.length(2) : 1;
    const auto shard = [&](int number) {
      return file.parent_path() /
             fmt::format("{}{:0{}}{}", parts.str(1), number, width, parts.str(3));
    };
    if (!seen.insert(shard(0)).second) continue;
    std::error_code ignored;
    const int count = std::stoi(parts.str(4));
    const int first = fs::exists(shard(count), ignored) ? 1 : 0;
    std::vector<int> missing;
    for (int number = first; number < first + count; ++number) {
      if (!fs::exists(shard(number), ignored)) missing.push_back(number);
    }
    if (missing.empty()) continue;
    remarks.warn("{} of {} shards {} missing, such as {}. Copy the rest, or go on with a part.",
                 missing.size(), count, missing.size() == 1 ? "is" : "are",
                 shard(missing[0]).string());
  }
}

}  // namespace lockstep::data
