#include "recipes/optimizers.hpp"

namespace lockstep::recipes {
namespace {

template <class Kind>
Optimizer with_defaults(double rate, const Schedule& schedule) {
  return Kind({.learning_rate = rate, .schedule = schedule});
}

Optimizer with_momentum(double rate, const Schedule& schedule) {
  return SGD({.learning_rate = rate, .momentum = 0.9, .schedule = schedule});
}

const Named<OptimizerKind>& kinds() {
  static const Named<OptimizerKind> all = {{"adam", {with_defaults<Adam>}},
                                           {"adamw", {with_defaults<AdamW>}},
                                           {"nadam", {with_defaults<Nadam>}},
                                           {"rmsprop", {with_defaults<RMSprop>}},
                                           {"sgd", {with_momentum, 0.02, 0.03}}};
  return all;
}

}  // namespace

const OptimizerKind& find_optimizer(const std::string& name) { return kinds()[name]; }

std::vector<std::string> optimizer_names() { return kinds().names(); }

}  // namespace lockstep::recipes
