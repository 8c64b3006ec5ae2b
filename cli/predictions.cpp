#include "predictions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace lockstep::cli {

std::vector<std::vector<std::string>> tabulate(const Arrays& results, const Heads& heads,
                                               bool with_probabilities) {
  const std::span<const std::string> ids = results["id"].values<std::string>();
  std::vector<std::vector<std::string>> rows = {{"id"}};
  for (const std::string& id : ids) rows.push_back({id});
  for (const auto& [head, classes] : heads) {
    rows[0].push_back(heads.size() == 1 ? "label" : head);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const auto chances = results[head].values().subspan(i * classes.size(), classes.size());
      if (std::isnan(chances[0])) {
        throw Error(fmt::format(
            "the model gives NaN for \"{}\".\n  Its weights are damaged: train again.", ids[i]));
      }
      rows[i + 1].push_back(classes[std::ranges::max_element(chances) - chances.begin()]);
    }
  }
  if (!with_probabilities) return rows;
  for (const auto& [head, classes] : heads) {
    for (const std::string& name : classes) {
      rows[0].push_back(heads.size() == 1 ? name : fmt::format("{}_{}", head, name));
    }
    std::size_t position = 0;
    for (const float chance : results[head].values()) {
      rows[1 + position++ / classes.size()].push_back(fmt::format("{}", chance));
    }
  }
  return rows;
}

}  // namespace lockstep::cli
