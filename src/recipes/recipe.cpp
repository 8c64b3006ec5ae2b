#include "recipes/recipe.hpp"

#include "recipes/options.hpp"
#include "recipes/presets.hpp"

namespace lockstep::recipes {

std::vector<Recipe::Phase> Recipe::phases() const {
  const int frozen = *options.freeze_epochs;
  const int all = *options.epochs;
  std::vector<Phase> phases;
  if (frozen > 0) {
    const bool can_keep = may_keep_features && find_architecture(*options.model).compile == nullptr;
    Phase& head = phases.emplace_back(
        Phase{0, frozen, true, can_keep && options.augment == Items{"none"}, 1, options});
    if (can_keep && options.preset && (options.preset == best_preset || frozen < all)) {
      head.keeps_features = true;
      head.options = head_training(examples);
      head.options.ema = 0;
      head.passes_per_epoch = (*head.options.epochs + frozen - 1) / frozen;
    }
    head.options.layer_decay.reset();
  }
  if (frozen < all) phases.push_back({frozen, all, false, false, 1, options});
  return phases;
}

Schedule Recipe::schedule(std::int64_t steps) {
  return cosine_decay(steps, {.warmup_steps = steps / 10});
}

data::Dataset Recipe::prepared(const data::Dataset& examples) const {
  return is_table ? examples : examples.map(image::decode("image", format));
}

data::Dataset Recipe::augmented(const data::Dataset& examples) const {
  return is_table ? examples : augmentation.decode(examples, format);
}

}  // namespace lockstep::recipes
