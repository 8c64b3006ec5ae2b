#include "recipes/presets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "recipes/optimizers.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/recipe.hpp"
#include "strategy/state.hpp"

namespace lockstep::recipes {
namespace {

/// So many grey thumbnails can train a small network from scratch, far sooner than a backbone has
/// seen them once.
constexpr std::int64_t enough_for_scratch = 20000;

/// To two digits, so that the options which a run prints can be typed again.
double rounded(double value) { return *as_number<double>(fmt::format("{:.2g}", value)); }

/// A whole number of cells: a ViT's patches, or else those of the last feature map. Images of one
/// size keep their proportions.
Extent size_for(const Architecture& architecture, const Survey& survey) {
  const bool has_patches = architecture.size_multiple > 1;
  const std::int64_t cell = has_patches ? architecture.size_multiple : 32;
  const double cells = (has_patches ? 10 : 6) - (survey.are_thumbnails() ? 2 : 0);
  const double aspect =
      static_cast<double>(survey.size.height) / static_cast<double>(survey.size.width);
  const double stretch = survey.same_size ? std::clamp(std::sqrt(aspect), 0.25, 4.0) : 1;
  return {cell * std::llround(cells * stretch), cell * std::llround(cells / stretch)};
}

/// DELF trains more than a head on pooled features.
bool can_train_head_alone(const Options& options, const Architecture& architecture) {
  return is_pretrained(options, architecture) && architecture.compile == nullptr;
}

void choose_phases(Options& options, std::int64_t examples) {
  if (options.preset == best_preset) {
    fill_unset(options, {.freeze_epochs = 1});
    fill_unset(options, {.epochs = *options.freeze_epochs + epochs_to_show(4500, examples, 2, 10)});
    return;
  }
  if (options.freeze_epochs == 0) return;
  const int epochs = options.augment == Items{"none"} ? *head_training(examples).epochs
                                                      : fine_tuning_epochs(examples);
  fill_unset(options, {.epochs = options.freeze_epochs.value_or(epochs)});
  fill_unset(options, {.freeze_epochs = options.epochs});
}

/// A weight decay is for adamw alone, and a rate for the optimizers that scale their steps alike.
void fill_optimizer(Options& options, Options defaults) {
  fill_unset(options, {.optimizer = "adamw"});
  if (options.optimizer != "adamw") defaults.weight_decay.reset();
  if (find_optimizer(*options.optimizer).fine_tuning_rate > 0) defaults.lr.reset();
  fill_unset(options, defaults);
}

void regularise(Options& options, const Architecture& architecture, const TrainingData& data) {
  if (architecture.compile == nullptr && options.loss != "arcface" &&
      task_in(options) == Task::classify) {
    fill_unset(options, {.label_smoothing = 0.1});
  }
  // With folds, choosing by validation would flatter the out-of-fold scores.
  if (data.val) fill_unset(options, {.keep_best = true});
}

}  // namespace

std::vector<std::string> preset_names() { return {"fast", best_preset}; }

void preset_model(Options& options, const Survey& survey) {
  if (options.weights && options.weights != "imagenet") return;
  const bool from_scratch = survey.are_thumbnails() && survey.grey && !options.weights &&
                            survey.examples >= enough_for_scratch;
  fill_unset(options, {.model = from_scratch ? "small-cnn" : "vit_small_patch14_dinov2"});
}

void preset_images(Options& options, const Architecture& architecture, const Survey& survey) {
  if (architecture.compile != nullptr) return;
  const bool pretrained = is_pretrained(options, architecture);
  if (pretrained) fill_unset(options, {.size = size_for(architecture, survey)});
  if (options.preset != best_preset ||
      (pretrained && options.epochs && options.epochs == options.freeze_epochs.value_or(1))) {
    if (pretrained) fill_unset(options, {.augment = {"none"}});
  } else if (!survey.are_thumbnails()) {
    fill_unset(options, {.augment = {"resized-crop", "flip"}});
  } else {
    fill_unset(options, {.augment = pretrained ? Items{"rotate", "shift", "zoom"} : Items{"crop"}});
  }
}

void preset_training(Options& options, const Architecture& architecture, const TrainingData& data) {
  const std::int64_t examples = data.train.examples();
  const bool is_best = options.preset == best_preset;
  if (can_train_head_alone(options, architecture)) {
    choose_phases(options, examples);
    const Options fine_tuning{.lr = rounded(std::min(3 * architecture.fine_tuning_rate, 1e-3)),
                              .weight_decay = 0.05,
                              .layer_decay = 0.8};
    const bool is_all_frozen = options.epochs && options.freeze_epochs == options.epochs;
    fill_optimizer(options, is_all_frozen ? head_training(examples) : fine_tuning);
  } else if (is_best) {
    fill_optimizer(options, {.weight_decay = 0.05});
    if (!data.is_table() && !is_pretrained(options, architecture)) {
      fill_unset(options, {.batch = scratch_batch(examples),
                           .epochs = epochs_to_show(900000, examples, 10, 60)});
    }
  }
  if (is_best) regularise(options, architecture, data);
}

double preset_ema(const Options& settled, std::int64_t examples) {
  const int epochs = *settled.epochs - *settled.freeze_epochs;
  if (settled.preset != best_preset || epochs == 0) return 0;
  // The average reaches back over about an eighth of the steps.
  const double steps =
      epochs * std::ceil(static_cast<double>(examples) / static_cast<double>(*settled.batch));
  return *as_number<double>(fmt::format("{:.5f}", 1 - rounded(std::clamp(8 / steps, 1e-4, 0.5))));
}

Options without_fine_tuning(Options given) {
  for (const char* name :
       {"augment", "batch", "optimizer", "lr", "weight_decay", "layer_decay", "ema"}) {
    assign(find_option(name), given, {});
  }
  return given;
}

Options head_training(std::int64_t examples) {
  // With this decay, the head forgets over about as many epochs as it trains for, however many
  // steps those have.
  return {.augment = {"none"},
          .batch = 32,
          .epochs = 15,
          .optimizer = "adamw",
          .lr = 0.003,
          .weight_decay = rounded(std::min(600 / static_cast<double>(examples), 3.0))};
}

RunningOptions running_options(const Options& options) {
  RunningOptions running = options.running;
  const std::optional<Strategy> in_scope = strategy_in_scope();
  if (options.preset && !running.precision &&
      (!in_scope || state_of(*in_scope).options.precision == MatrixPrecision::f32)) {
    running.precision = "auto";
  }
  return running;
}

}  // namespace lockstep::recipes
