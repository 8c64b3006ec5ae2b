#include "recipes/optimizers.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "nn/layer_state.hpp"
#include "nn/optimizer_state.hpp"
#include "recipes/architectures.hpp"

namespace lockstep::recipes {
namespace {

/// The blocks of a ViT-S, on which layer decay's usual values are known.
constexpr double levels = 12;

template <class Kind>
Optimizer with_defaults(const Options& options, const Schedule& schedule, const Layer& /*model*/) {
  return Kind({.learning_rate = *options.lr, .schedule = schedule, .ema_momentum = *options.ema});
}

Optimizer with_momentum(const Options& options, const Schedule& schedule, const Layer& /*model*/) {
  return SGD({.learning_rate = *options.lr,
              .momentum = 0.9,
              .schedule = schedule,
              .ema_momentum = *options.ema});
}

Optimizer with_decay(const Options& options, const Schedule& schedule, const Layer& model) {
  if (!options.weight_decay) return with_defaults<AdamW>(options, schedule, model);
  std::set<std::string> spared;
  for (const auto& [path, weight] : model.weights()) {
    if (!path.ends_with("kernel")) spared.insert(path.substr(path.rfind('/') + 1));
  }
  return AdamW({.learning_rate = *options.lr,
                .weight_decay = *options.weight_decay,
                .no_decay = {spared.begin(), spared.end()},
                .schedule = schedule,
                .ema_momentum = *options.ema});
}

const Named<OptimizerKind>& kinds() {
  static const Named<OptimizerKind> all = {{"adam", {with_defaults<Adam>}},
                                           {"adamw", {with_decay}},
                                           {"nadam", {with_defaults<Nadam>}},
                                           {"rmsprop", {with_defaults<RMSprop>}},
                                           {"sgd", {with_momentum, 0.02, 0.03}}};
  return all;
}

/// A block is a layer with layers inside it. The blocks are spread evenly over the levels, the stem
/// lies one level below them, and what follows the last block has the whole rate.
void decay_by_depth(const Optimizer& optimizer, const Layer& backbone, double decay) {
  const auto set_factor = [&](const Layer& layer, double depth) {
    for (const auto& [path, weight] : layer.weights()) {
      state_of(optimizer).rate_factors[&state_of(weight)] = std::pow(decay, depth);
    }
  };
  const auto is_block = [](const auto& child) { return !state_of(child.second).children.empty(); };
  const Named<Layer>& children = state_of(backbone).children;
  const auto blocks = static_cast<double>(std::ranges::count_if(children, is_block));
  set_factor(backbone, levels + 1);
  double passed = 0;
  for (const auto& child : children) {
    if (passed > 0 || is_block(child)) set_factor(child.second, levels * (1 - passed / blocks));
    if (is_block(child)) ++passed;
  }
}

}  // namespace

const OptimizerKind& find_optimizer(const std::string& name) { return kinds()[name]; }

std::vector<std::string> optimizer_names() { return kinds().names(); }

Optimizer make_optimizer(const Options& options, const Schedule& schedule, const Layer& model) {
  Optimizer optimizer = find_optimizer(*options.optimizer).make(options, schedule, model);
  if (const double decay = options.layer_decay.value_or(1); decay != 1) {
    decay_by_depth(optimizer, model.layer(backbone_layer), decay);
  }
  return optimizer;
}

}  // namespace lockstep::recipes
