#pragma once

#include <optional>

#include "data/examples.hpp"
#include "data/sources/find_files.hpp"
#include "data/sources/sheet_file.hpp"
#include "lockstep/data.hpp"

// The one look at a path that decides how it is read. docs/data.md has the table of layouts.
namespace lockstep::data {

/// Files in one layout.
struct Found {
  /// Those that a path means as it stands.
  static Found at(const std::string& path, const ImageOptions& options);
  /// The same for a listing, which messages call `path`.
  static Found in(const std::string& path, Listing listing, const ImageOptions& options);

  Layout layout;
  std::string path;
  /// Images and class folders; or as `files` the shards, or the one file of another layout.
  Listing listing;
  /// For a list or a table, which is read once.
  SheetFile sheet{};
  /// For a list: the folder of its images, where that is known already.
  std::string images{};
  /// For records that are in memory, and so in no listing.
  SharedExamples records{};
};

/// Which part of a folder that holds several splits is wanted. With `everything` a folder is read
/// as it stands, as a file or a glob always is.
enum class Purpose : std::uint8_t { training, scoring, everything };

struct Probe {
  Probe(const std::vector<std::string>& paths, Purpose purpose, const ImageOptions& options,
        Remarks& remarks);

  /// Of the first part. Tables and images do not mix.
  [[nodiscard]] Layout layout() const { return parts.front().layout; }

  /// To be read one after another.
  std::vector<Found> parts;
  /// For training: the split that the folder has for validation.
  std::optional<Found> validation;
};

}  // namespace lockstep::data
