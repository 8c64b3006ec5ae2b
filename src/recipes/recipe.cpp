#include "recipes/recipe.hpp"

#include "models/backbone_table.hpp"
#include "recipes/options.hpp"
#include "recipes/presets.hpp"

namespace lockstep::recipes {
namespace {

/// Whether a frozen backbone leaves nothing to train before the heads. A GeM that is a layer of its
/// own has an exponent, which only a preset holds still.
bool has_fixed_features(const Options& options) {
  if (find_architecture(*options.model).compile != nullptr) return false;
  return options.preset || options.pool != "gem" ||
         !models::find_backbone(*options.model).own_pooling.empty();
}

}  // namespace

std::vector<Recipe::Phase> Recipe::phases() const {
  const int frozen = *options.freeze_epochs;
  const int all = *options.epochs;
  std::vector<Phase> phases;
  if (frozen > 0) {
    Phase& head = phases.emplace_back(Phase{0, frozen, true, false, 1, options});
    head.options.layer_decay.reset();
    const bool can_keep = may_keep_features && has_fixed_features(options);
    // The options are for the fine-tuning that follows.
    if (can_keep && options.preset && frozen < all) {
      head.options = head_training(examples);
      head.options.ema = 0;
    }
    head.keeps_features = can_keep && head.options.augment == Items{"none"};
    if (head.keeps_features && options.preset && (options.preset == best_preset || frozen < all)) {
      head.passes_per_epoch = (*head_training(examples).epochs + frozen - 1) / frozen;
    }
  }
  if (frozen < all) phases.push_back({frozen, all, false, false, 1, options});
  return phases;
}

Schedule Recipe::Phase::schedule(std::int64_t steps) const {
  const std::string name = options.schedule.value_or("cosine");
  return schedule_named(name == "constant" || name == "one_cycle" ? name : name + "_decay", steps);
}

std::string monitor_of(const Options& options, const Heads& heads) {
  if (!options.metric.empty()) return "val_" + options.metric[0];
  switch (task_in(options)) {
    case Task::classify: return heads.size() == 1 ? "val_accuracy" : "val_loss";
    case Task::multi_label: return "val_macro_f1";
    // Only the loss has several targets on one scale.
    case Task::regress: break;
  }
  return heads.begin()->second.size() == 1 ? "val_rmse" : "val_loss";
}

data::Dataset Recipe::prepared(const data::Dataset& examples) const {
  return is_table ? examples : examples.map(image::decode("image", format));
}

data::Dataset Recipe::augmented(const data::Dataset& examples) const {
  return is_table ? examples : augmentation.decode(examples, format);
}

}  // namespace lockstep::recipes
