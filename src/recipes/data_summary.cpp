// What `train` says of its data before it begins.
#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {
namespace {

std::string with_counts(const std::vector<std::string>& classes, const Array& labels) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::int64_t> counts(classes.size());
  if (labels.dtype() == f32) {
    for (std::int64_t i = 0; i < labels.elements(); ++i)
      counts[i % classes.size()] += labels.values()[i] > 0 ? 1 : 0;
  } else {
    for (const std::int32_t label : labels.values<std::int32_t>()) ++counts[label];
  }
  std::vector<std::string> listed;
  for (std::size_t i = 0; i < std::min(classes.size(), most_listed); ++i) {
    listed.push_back(fmt::format("\"{}\" {}", classes[i], counts[i]));
  }
  std::string text = fmt::format("{}", fmt::join(listed, ", "));
  if (classes.size() <= most_listed) return text;
  const auto [least, most] = std::ranges::minmax(std::span(counts).subspan(most_listed));
  return fmt::format("{}, and {} more with {} to {} each", text, classes.size() - most_listed,
                     least, most);
}

std::string with_ranges(const std::vector<std::string>& targets, const Array& values) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> listed;
  for (std::size_t unit = 0; unit < std::min(targets.size(), most_listed); ++unit) {
    std::vector<float> own;
    for (std::size_t i = unit; i < values.values().size(); i += targets.size())
      own.push_back(values.values()[i]);
    const auto [low, high] = std::ranges::minmax(own);
    listed.push_back(fmt::format("\"{}\" from {} to {}", targets[unit], low, high));
  }
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     targets.size() > most_listed ? " and more" : "");
}

}  // namespace

std::string TrainingData::outputs() const {
  std::vector<std::size_t> counts;
  for (const auto& [head, classes] : heads) counts.push_back(classes.size());
  if (schema.task == Task::classify) return fmt::format("{} classes", fmt::join(counts, " + "));
  return fmt::format("{} {}{}", counts[0], schema.task == Task::regress ? "target" : "tag",
                     counts[0] == 1 ? "" : "s");
}

void TrainingData::describe() const {
  constexpr std::size_t most_listed = 30;
  for (const auto& [head, labels] : heads) {
    const std::vector<std::string>& classes = class_names.empty() ? labels : class_names;
    if (schema.task == Task::regress) {
      note("Targets: " + with_ranges(classes, train.column(head)));
    } else if (schema.task == Task::multi_label) {
      note("Tags: " + with_counts(classes, train.column(head)));
    } else {
      note(fmt::format("Classes by {}: {}",
                       layout == data::Layout::image_files
                           ? "folder"
                           : "\"" + (heads.size() == 1 ? label_name : head) + "\"",
                       with_counts(classes, train.column(head))));
    }
  }
  const std::vector<std::string>& features = feature_columns();
  if (features.empty()) return;
  const std::span listed(features.data(), std::min(features.size(), most_listed));
  note(fmt::format("Learning {} from {}\"{}\"{}",
                   quoted_list(schema.task != Task::classify ? schema.targets
                               : heads.size() > 1            ? heads.names()
                                                             : Items{label_name}),
                   is_table() ? "" : "the images and ", fmt::join(listed, "\", \""),
                   features.size() > most_listed ? " and more" : ""));
}

}  // namespace lockstep::recipes
