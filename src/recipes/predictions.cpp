#include "recipes/predictions.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/fail.hpp"

namespace lockstep::recipes {

Outputs Outputs::of(const Model& model) {
  return {task_of(model), heads_of(model), Scoring::of(model)};
}

Heads Outputs::labels() const {
  return scoring.labels.empty() ? heads : Heads{{heads.begin()->first, scoring.labels}};
}

std::span<const float> Outputs::predicted(const Arrays& results, const std::string& head,
                                          std::int64_t example) const {
  const std::size_t units = heads[head].size();
  const std::span<const float> values = results[head].values().subspan(example * units, units);
  if (std::ranges::any_of(values, [](float value) { return std::isnan(value); })) {
    fail(ErrorKind::numerical, "the model gives NaN for \"{}\".",
         Subject(results["id"].values<std::string>()[example]),
         Hint("Its weights are damaged: train again."));
  }
  return values;
}

std::vector<std::size_t> Outputs::chosen(std::span<const float> probabilities) const {
  if (task == Task::classify) {
    return {
        static_cast<std::size_t>(std::ranges::max_element(probabilities) - probabilities.begin())};
  }
  std::vector<std::size_t> tags;
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    if (probabilities[i] > (scoring.thresholds.empty() ? 0.5F : scoring.thresholds[i]))
      tags.push_back(i);
  }
  return tags;
}

std::string Outputs::cell(std::span<const float> probabilities,
                          const std::vector<std::string>& names) const {
  const std::string separator =
      task == Task::classify ? "" : separator_for(names, scoring.tag_separator);
  std::string text;
  for (const std::size_t unit : chosen(probabilities))
    text += (text.empty() ? "" : separator) + names[unit];
  return text;
}

std::string separator_for(const std::vector<std::string>& tags, const std::string& wanted) {
  for (const std::string& separator : {wanted, std::string(" "), std::string("|")}) {
    const auto has_it = [&](const std::string& tag) {
      return tag.find(separator) != std::string::npos;
    };
    if (std::ranges::none_of(tags, has_it)) return separator;
  }
  return ";";
}

PredictionTable::Row PredictionTable::header(const Row& last) const {
  const Heads& heads = outputs_.heads;
  const bool is_regression = outputs_.task == Task::regress;
  Row names = {"id"};
  std::unordered_set<std::string> taken(last.begin(), last.end());
  taken.insert("id");
  const auto add = [&](std::string name, const char* ending) {
    while (!taken.insert(name).second) name += ending;
    names.push_back(std::move(name));
  };
  for (const std::string& head : is_regression ? Row() : heads.names())
    add(heads.size() == 1 ? "label" : head, "_label");
  for (const auto& [head, classes] : with_values_ ? heads : Heads()) {
    for (const std::string& name : classes) {
      add(heads.size() == 1 ? name : fmt::format("{}_{}", head, name),
          is_regression ? "_value" : "_probability");
    }
  }
  names.insert(names.end(), last.begin(), last.end());
  return names;
}

PredictionTable::Row PredictionTable::row(const Arrays& results, std::int64_t example) const {
  Row cells = {results["id"].values<std::string>()[example]};
  Row numbers;
  for (const auto& [head, classes] : outputs_.heads) {
    const std::span<const float> values = outputs_.predicted(results, head, example);
    if (outputs_.task != Task::regress) cells.push_back(outputs_.cell(values, classes));
    if (!with_values_) continue;
    for (const float value : values) numbers.push_back(fmt::format("{}", value));
  }
  std::ranges::move(numbers, std::back_inserter(cells));
  return cells;
}

}  // namespace lockstep::recipes
