#include "recipes/predictions.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"

namespace lockstep::recipes {
namespace {

std::vector<std::string> likeliest(const Array& probabilities,
                                   const std::vector<std::string>& classes,
                                   const std::vector<std::string>& ids) {
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto chances = probabilities.values().subspan(i * classes.size(), classes.size());
    if (std::isnan(chances[0])) {
      fail(ErrorKind::numerical, "the model gives NaN for \"{}\".", Subject(ids[i]),
           Hint("Its weights are damaged: train again."));
    }
    labels.push_back(classes[std::ranges::max_element(chances) - chances.begin()]);
  }
  return labels;
}

std::vector<std::vector<std::string>> tabulate(const Predictions& predictions, const Heads& heads,
                                               bool with_probabilities) {
  std::vector<std::vector<std::string>> rows = {{"id"}};
  for (const std::string& id : predictions.ids) rows.push_back({id});
  for (const auto& [head, labels] : predictions.labels) {
    rows[0].push_back(heads.size() == 1 ? "label" : head);
    for (std::size_t i = 0; i < labels.size(); ++i) rows[i + 1].push_back(labels[i]);
  }
  if (!with_probabilities) return rows;
  for (const auto& [head, classes] : heads) {
    for (const std::string& name : classes) {
      rows[0].push_back(heads.size() == 1 ? name : fmt::format("{}_{}", head, name));
    }
    std::size_t position = 0;
    for (const float chance : predictions.probabilities[head].values()) {
      rows[1 + position++ / classes.size()].push_back(fmt::format("{}", chance));
    }
  }
  return rows;
}

}  // namespace

Predictions make_predictions(const Arrays& results, const Heads& heads, bool with_probabilities) {
  const std::span<const std::string> ids = results["id"].values<std::string>();
  Predictions predictions;
  predictions.ids.assign(ids.begin(), ids.end());
  for (const auto& [head, classes] : heads) {
    predictions.labels.set(head, likeliest(results[head], classes, predictions.ids));
    predictions.probabilities.set(head, results[head]);
  }
  predictions.table = tabulate(predictions, heads, with_probabilities);
  return predictions;
}

}  // namespace lockstep::recipes
