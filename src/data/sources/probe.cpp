#include "data/sources/probe.hpp"

#include <set>

#include "core/fail.hpp"
#include "data/sources/folder_layouts.hpp"
#include "data/sources/image_finder.hpp"
#include "data/sources/names.hpp"
#include "data/sources/offered.hpp"
#include "io/file.hpp"
#include "io/foreign_formats.hpp"
#include "io/idx.hpp"
#include "io/text.hpp"

namespace lockstep::data {
namespace {

namespace fs = std::filesystem;

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool lists_images(const io::CsvFile& sheet, const ImageOptions& options) {
  return !options.images.empty() || !image_columns(sheet, options).empty();
}

/// A shell has expanded a glob if the paths are shards, images, or folders with no labels of their
/// own. What else it has swept up is passed over, as it would have been in quotes.
std::optional<Found> as_one_glob(const std::vector<std::string>& paths,
                                 const ImageOptions& options) {
  std::error_code ignored;
  if (!std::ranges::all_of(paths, [&](const auto& path) { return fs::exists(path, ignored); })) {
    return std::nullopt;
  }
  Listing listing = sort_out({paths.begin(), paths.end()});
  const auto is_class = [&](const fs::path& folder) {
    const Listing inner = list_folder(folder);
    return std::ranges::any_of(inner.files, is_image_file) && record_files(inner.files).empty() &&
           split_in(name_of(folder)) != SplitKind::validation &&
           std::ranges::none_of(inner.files, [](const fs::path& file) {
             return is_one_of(file.extension().string(), {".csv", ".jsonl"});
           });
  };
  const bool is_glob =
      listing.folders.empty()
          ? !record_files(listing.files).empty() ||
                std::ranges::all_of(listing.files, is_image_file)
          : std::ranges::all_of(listing.folders, is_class) && record_files(listing.files).empty();
  const auto is_sheet = [](const fs::path& file) { return file.extension() == ".csv"; };
  if (!is_glob || std::ranges::any_of(listing.files, is_sheet)) return std::nullopt;
  // Ids are paths from the folder that holds them all.
  fs::path root = (fs::path(paths[0]) / "").parent_path().parent_path();
  const auto is_below = [&](const fs::path& path) {
    return std::ranges::mismatch(root, path).in1 == root.end();
  };
  while (root.has_relative_path() && !std::ranges::all_of(paths, is_below))
    root = root.parent_path();
  return Found::in((root / "*").string(), std::move(listing), options);
}

void require_distinct(const std::vector<std::string>& paths) {
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    if (seen.insert((fs::absolute(path) / "").lexically_normal()).second) continue;
    fail(ErrorKind::usage, "{} is given twice.", Subject(path), Hint("Name it once."));
  }
}

}  // namespace

Found Found::at(const std::string& path, const ImageOptions& options) {
  std::optional<Found> offered = Offered::find(path);
  if (!offered) return in(path, find(path), options);
  if (offered->sheet && lists_images(*offered->sheet, options))
    offered->layout = Layout::image_list;
  offered->images = options.images;
  return *offered;
}

Found Found::in(const std::string& path, Listing listing, const ImageOptions& options) {
  if (Paths records = record_files(listing.files); !records.empty()) {
    return {Layout::tfrecords, path, {std::move(records), {}}};
  }
  if (listing.files.size() != 1 || !listing.folders.empty() || is_image_file(listing.files[0])) {
    return {Layout::image_files, path, std::move(listing)};
  }
  const fs::path file = listing.files[0];
  if (is_one_of(io::lower_case(file.extension().string()), {".csv", ".tsv", ".xls", ".xlsx"}) ||
      io::starts_like_text(io::read_head(file, 64))) {
    const SheetFile sheet = read_sheet(file);
    return {lists_images(*sheet, options) ? Layout::image_list : Layout::table, path,
            std::move(listing), sheet, options.images};
  }
  if (io::is_idx_file(file)) return {Layout::idx, path, std::move(listing)};
  io::refuse_foreign_file(file);
  fail(ErrorKind::bad_data,
       "{} is not a TFRecord, CSV or IDX file or an image, or its start is damaged.",
       Subject(file.string()), Hint("Check the path, or copy the file again."));
}

Probe::Probe(const std::vector<std::string>& paths, Purpose purpose, const ImageOptions& options,
             Remarks& remarks) {
  if (paths.size() > 1) {
    require_distinct(paths);
    if (std::optional<Found> all = as_one_glob(paths, options)) parts.push_back(std::move(*all));
  }
  for (const std::string& path : parts.empty() ? paths : std::vector<std::string>()) {
    Choice choice = purpose != Purpose::everything && is_folder(path)
                        ? choose_in(path, purpose, options, remarks)
                        : Choice{Found::at(path, options)};
    parts.push_back(std::move(choice.data));
    if (!validation) validation = std::move(choice.validation);
  }
  for (const Found& part : parts) {
    if (part.layout == Layout::tfrecords) warn_of_missing_shards(part.listing.files, remarks);
    if ((part.layout == Layout::table) == (layout() == Layout::table)) continue;
    fail(ErrorKind::usage, "{} and {} cannot be joined: only one is a table of numbers.",
         parts[0].path, Subject(part.path), Hint("Give images alone, or tables alone."));
  }
}

}  // namespace lockstep::data
