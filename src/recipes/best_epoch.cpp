#include "recipes/best_epoch.hpp"

#include <bit>
#include <cmath>

#include "nn/layer_state.hpp"
#include "train/monitor.hpp"
#include "train/snapshot.hpp"

namespace lockstep::recipes {
namespace {

Scores scores_in(const Arrays& memory) {
  Scores scores;
  for (const auto& [name, bits] : entries_under(memory, "scores/")) {
    scores.set(name, std::bit_cast<double>(bits.values<std::int64_t>()[0]));
  }
  return scores;
}

std::pair<double, double> merit_of(const Scores& scores, const std::string& monitor) {
  if (std::isnan(scores["val_loss"]) || std::isnan(scores[monitor])) return {-INFINITY, -INFINITY};
  return {wants_lower(monitor) ? -scores[monitor] : scores[monitor], -scores["val_loss"]};
}

}  // namespace

BestEpoch::BestEpoch(const std::optional<Layer>& model, const Rule& rule) : model_(model) {
  callback_.after_epoch = [model, rule](FitProgress& progress) {
    Arrays& memory = progress.memory;
    if (!memory.empty() &&
        merit_of(progress.scores, rule.monitor) <= merit_of(scores_in(memory), rule.monitor)) {
      const int since = std::max(static_cast<int>(memory["epoch"].item()), rule.first_to_stop);
      if (rule.patience && progress.epoch + 1 - since >= *rule.patience) progress.stop = true;
      return;
    }
    memory.set("epoch", Array::scalar(progress.epoch + 1));
    for (const auto& [name, value] : progress.scores) {
      memory.set("scores/" + name, Array::scalar(std::bit_cast<std::int64_t>(value)));
    }
    if (!model) return;
    for (const auto& [path, weight] : model->weights())
      memory.set("weights/" + path, weight.value());
  };
}

BestEpoch::Found BestEpoch::restore() const {
  const Arrays& memory = *callback_.memory;
  assign_weights(*model_, entries_under(memory, "weights/"));
  return {static_cast<int>(memory["epoch"].item()), scores_in(memory)};
}

}  // namespace lockstep::recipes
