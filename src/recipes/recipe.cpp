#include "recipes/recipe.hpp"

#include "recipes/optimizers.hpp"

namespace lockstep::recipes {

data::Dataset Recipe::training_batches(const data::Dataset& examples) const {
  const data::Dataset stream = is_table ? examples : augmentation.decode(examples, format);
  return stream.shuffle().with_seed(*options.seed).batch(*options.batch);
}

data::Transform Recipe::preparation() const {
  return is_table ? data::Transform() : image::decode("image", format);
}

data::Dataset Recipe::prepared(const data::Dataset& examples) const {
  return is_table ? examples : examples.map(preparation());
}

std::vector<Recipe::Phase> Recipe::phases() const {
  const int frozen = *options.freeze_epochs;
  std::vector<Phase> all = {{0, frozen, true}, {frozen, *options.epochs, false}};
  std::erase_if(all, [](const Phase& phase) { return phase.first == phase.end; });
  return all;
}

Schedule Recipe::schedule(std::int64_t steps) {
  return cosine_decay(steps, {.warmup_steps = steps / 10});
}

Optimizer Recipe::make_optimizer(std::int64_t steps) const {
  return find_optimizer(*options.optimizer).make(*options.lr, schedule(steps));
}

}  // namespace lockstep::recipes
