#include "recipes/best_epoch.hpp"

#include <bit>
#include <cmath>

#include "nn/layer_state.hpp"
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

std::pair<double, double> merit_of(const Scores& scores) {
  if (std::isnan(scores["val_loss"])) return {-1, 0};
  const double* accuracy = scores.find("val_accuracy");
  return {accuracy != nullptr ? *accuracy : 0, -scores["val_loss"]};
}

}  // namespace

BestEpoch::BestEpoch(const Layer& model) : model_(model) {
  callback_.after_epoch = [model](FitProgress& progress) {
    Arrays& memory = progress.memory;
    if (!memory.empty() && merit_of(progress.scores) <= merit_of(scores_in(memory))) return;
    memory.set("epoch", Array::scalar(progress.epoch + 1));
    for (const auto& [name, value] : progress.scores) {
      memory.set("scores/" + name, Array::scalar(std::bit_cast<std::int64_t>(value)));
    }
    for (const auto& [path, weight] : model.weights())
      memory.set("weights/" + path, weight.value());
  };
}

BestEpoch::Found BestEpoch::restore() const {
  const Arrays& memory = *callback_.memory;
  assign_weights(model_, entries_under(memory, "weights/"));
  return {static_cast<int>(memory["epoch"].item()), scores_in(memory)};
}

}  // namespace lockstep::recipes
