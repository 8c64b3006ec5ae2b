#pragma once

#include <string>
#include <vector>

#include "core/task.hpp"

namespace lockstep::data {

/// What the recipe reads beyond the public options. Reading the training data fills in the blanks,
/// and other data is then read in the same way.
struct Schema {
  /// For another task than classes, the feature "label" is `f32[units]`.
  Task task = Task::classify;
  /// The columns or features that hold it, and the names of its quantities or tags.
  std::vector<std::string> targets{};
  std::vector<std::string> units{};
  /// What stands between the tags in a cell.
  std::string tag_separator{};
  /// A list's columns that become "features" beside its images, as a table's `columns` do.
  std::vector<std::string> beside{};
  /// Whether those have been read once, and so have their categories.
  bool is_settled = false;
  /// For a table of images: how many numbers each has, which may all be in one cell.
  std::int64_t pixels = 0;
  /// Set by a table: whether it has no ids but its rows' numbers.
  bool numbers_its_rows = false;
};

}  // namespace lockstep::data
