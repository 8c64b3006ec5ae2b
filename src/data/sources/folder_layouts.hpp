#pragma once

#include "data/sources/probe.hpp"

namespace lockstep::data {

/// What a folder is taken to mean.
struct Choice {
  Found data;
  std::optional<Found> validation{};
};

/// A folder that is being probed.
struct Folder {
  /// Whether the folders in it could be classes.
  [[nodiscard]] bool may_hold_classes() const;
  /// What the one of them holds that is named for validation.
  [[nodiscard]] std::optional<Found> validation_folder() const;

  std::filesystem::path path;
  Listing listing;
  Purpose purpose;
  const ImageOptions& options;
  Remarks& remarks;
};

/// Tries each layout in turn, and else reads the folder as it stands.
Choice choose_in(const std::filesystem::path& path, Purpose purpose, const ImageOptions& options,
                 Remarks& remarks);

/// The two layouts in which a file of labels decides.
std::optional<Choice> list_inside(const Folder& folder);
std::optional<Choice> list_above(const Folder& folder);

/// "'photos/*'", which reads a folder as it stands.
std::string glob_for(const std::filesystem::path& folder);

}  // namespace lockstep::data
