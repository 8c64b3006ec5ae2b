#pragma once

#include <optional>
#include <unordered_map>

#include "data/sources/find_files.hpp"
#include "io/csv_file.hpp"
#include "lockstep/data.hpp"

namespace lockstep::data {

/// Finds the files that a list names. Lists often leave out the folder and the ending.
class ImageFinder {
 public:
  /// A `nested` one looks through all folders below these.
  ImageFinder(Paths folders, bool nested) : folders_(std::move(folders)), nested_(nested) {}

  /// Empty if there is none. Several files of one name are an error.
  [[nodiscard]] std::string find(std::string_view cell) const;

 private:
  [[nodiscard]] std::string find_nested(const std::string& name) const;

  Paths folders_;
  bool nested_;
  /// Made on first use.
  mutable std::optional<std::unordered_multimap<std::string, std::string>> by_stem_;
};

/// A column that names images.
struct ImageColumn {
  std::size_t column;
  ImageFinder finder;
  /// False if its cells only look like images' names.
  bool has_files;
};

/// The columns whose first cells are images that exist; or, failing that, are named like images.
/// Of `options`, this heeds `image`, `images` and `ignore`.
std::vector<ImageColumn> image_columns(const io::CsvFile& list, const ImageOptions& options);

}  // namespace lockstep::data
