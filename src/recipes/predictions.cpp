#include "recipes/predictions.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/fail.hpp"

namespace lockstep::recipes {

PredictionTable::Row PredictionTable::header(const Row& last) const {
  Row names = {"id"};
  std::unordered_set<std::string> taken(last.begin(), last.end());
  taken.insert("id");
  const auto add = [&](std::string name, const char* ending) {
    while (!taken.insert(name).second) name += ending;
    names.push_back(std::move(name));
  };
  for (const std::string& head : heads_.names()) add(heads_.size() == 1 ? "label" : head, "_label");
  for (const auto& [head, classes] : with_probabilities_ ? heads_ : Heads()) {
    for (const std::string& name : classes) {
      add(heads_.size() == 1 ? name : fmt::format("{}_{}", head, name), "_probability");
    }
  }
  names.insert(names.end(), last.begin(), last.end());
  return names;
}

PredictionTable::Row PredictionTable::row(const Arrays& results, std::int64_t example) const {
  Row cells = {results["id"].values<std::string>()[example]};
  Row probabilities;
  for (const auto& [head, classes] : heads_) {
    const auto chances = results[head].values().subspan(example * classes.size(), classes.size());
    if (std::isnan(chances[0])) {
      fail(ErrorKind::numerical, "the model gives NaN for \"{}\".", Subject(cells[0]),
           Hint("Its weights are damaged: train again."));
    }
    cells.push_back(classes[std::ranges::max_element(chances) - chances.begin()]);
    if (!with_probabilities_) continue;
    for (const float chance : chances) probabilities.push_back(fmt::format("{}", chance));
  }
  std::ranges::move(probabilities, std::back_inserter(cells));
  return cells;
}

}  // namespace lockstep::recipes
