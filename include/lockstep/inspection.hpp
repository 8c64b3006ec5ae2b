#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/data.hpp"
#include "lockstep/recipe_options.hpp"

#pragma GCC visibility push(default)

namespace lockstep::recipes {

// Looking at data. These also take data without labels, and records without images.

/// For `inspect`.
struct InspectOptions {
  DataOptions data{};
  /// A PNG or JPEG file for a sheet of images, as `train` prepares them with the other options.
  std::filesystem::path preview{};
  std::optional<Extent> size{};
  std::vector<std::string> augment{};
  std::uint64_t seed = 0;
  std::optional<std::string> fit{};
};

/// What `inspect` has found.
struct Inspection {
  /// The least and the greatest of some numbers, if there were any.
  using Bounds = std::optional<std::pair<std::int64_t, std::int64_t>>;

  /// One feature, over the `records` that have it.
  struct Feature {
    std::string name;
    /// Such as "i64", or "f32 or i64".
    std::string dtype;
    std::int64_t records = 0;
    /// None where the shapes differ.
    std::optional<Shape> shape{};
    /// Of its number of elements, of its integers, and of its strings' sizes.
    Bounds length{};
    Bounds values{};
    Bounds bytes{};
  };

  /// A sample of images from all over the set.
  struct Images {
    std::int64_t sampled = 0;
    std::int64_t undecodable = 0;
    /// What was wrong with the first of those.
    std::string error{};
    Bounds height{};
    Bounds width{};
    Bounds channels{};
  };

  data::Layout layout{};
  std::int64_t records = 0;
  std::vector<Feature> features{};
  /// A table's columns of numbers.
  std::vector<std::string> columns{};
  std::optional<Images> images{};
  /// The label's name, and each class with its number of records.
  std::string label{};
  std::vector<std::pair<std::string, std::int64_t>> classes{};
  /// Why there are no labels, or no images.
  std::string note{};
};

/// Reads every example, and decodes a sample of the images.
Inspection inspect(const std::string& data, const InspectOptions& options = {},
                   Location where = Location::current());

/// What `verify` or `pack` has read.
struct RecordCounts {
  /// The number of good records, and what is wrong with each of the others.
  std::int64_t records = 0;
  std::vector<std::string> faults{};
  /// The files that `pack` wrote.
  std::int64_t shards = 0;
};

/// Reads and decodes every example. A bad one is listed, and is no error.
RecordCounts verify(const std::string& data, const DataOptions& options = {},
                    Location where = Location::current());

/// For `pack`.
struct PackOptions {
  DataOptions data{};
  /// By default there is one for each 2,048 records.
  std::optional<std::int64_t> shards{};
  /// Without it, image files are stored as they are.
  std::optional<Extent> size{};
  /// Further features or columns to store.
  std::vector<std::string> keep{};
  /// Keys the order of labelled records.
  std::uint64_t seed = 0;
  /// Replace shards that are in the folder.
  bool overwrite = false;
};

/// Writes TFRecord shards into a folder, where they appear only once all are written.
RecordCounts pack(const std::string& data, const std::filesystem::path& out,
                  const PackOptions& options = {}, Location where = Location::current());

}  // namespace lockstep::recipes

#pragma GCC visibility pop
