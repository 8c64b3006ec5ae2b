#include "recipe.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::cli {
namespace {

/// Images this small are symbols or thumbnails: too small for ImageNet's features, and perhaps not
/// the same thing when mirrored.
constexpr std::int64_t largest_thumbnail = 64;

/// What a few images from all over the set have in common.
struct Survey {
  explicit Survey(const data::Dataset& images) {
    const data::Dataset decoded = images.map(image::decode("image", {.channels = 0}));
    const std::int64_t count = std::min<std::int64_t>(images.examples(), 64);
    for (std::int64_t i = 0; i < count; ++i) {
      const Shape shape = decoded.example(i * images.examples() / count)["image"].shape();
      const image::Size own{shape[0], shape[1]};
      same_size = same_size && (i == 0 || own == size);
      size = own;
      longest_side = std::max({longest_side, own.height, own.width});
      grey = grey && shape[2] == 1;
    }
  }

  image::Size size;
  bool same_size = true;
  std::int64_t longest_side = 0;
  bool grey = true;
};

image::Size default_size(const Architecture& architecture, const Survey& survey) {
  const bool are_thumbnails = survey.longest_side <= largest_thumbnail;
  // A backbone halves an image five times, so it gets at least 64 pixels.
  if (survey.same_size && survey.longest_side <= architecture.largest_kept_size &&
      !(are_thumbnails && architecture.has_backbone)) {
    return survey.size;
  }
  const std::int64_t side = are_thumbnails ? largest_thumbnail : architecture.usual_size;
  return {side, side};
}

}  // namespace

Recipe::Recipe(const TrainCommand& command, const data::Dataset& images)
    : weights(command.weights),
      pool(command.pool.empty() ? "avg" : command.pool),
      freeze_epochs(command.freeze_epochs),
      optimizer(command.optimizer),
      loss(command.loss),
      class_weight(command.class_weight),
      seed(command.seed) {
  const Survey survey(images);
  const bool are_thumbnails = survey.longest_side <= largest_thumbnail;
  const bool wants_weights = !weights.empty() && weights != "none";
  const char* const usual_model = are_thumbnails && !wants_weights ? "small-cnn" : "resnet18";
  architecture = &find_architecture(command.model.empty() ? usual_model : command.model);
  const bool has_backbone = architecture->has_backbone;
  const bool pretrained = has_backbone && weights != "none";
  if (!has_backbone && wants_weights) {
    throw UsageError(architecture->name + " has no pretrained weights: leave out --weights.");
  }
  if (!has_backbone && !command.pool.empty()) {
    throw UsageError("--pool needs a backbone, such as --model resnet18.");
  }
  if (!pretrained && freeze_epochs > 0) {
    throw UsageError("--freeze-epochs needs a pretrained backbone, such as --model resnet18.");
  }

  format = {command.size.empty() ? default_size(*architecture, survey) : parse_size(command.size),
            survey.grey && !has_backbone ? 1 : 3};
  const std::vector<std::string> usual_augment = {are_thumbnails ? "none" : "flip"};
  augmentation = Augmentation(command.augment.empty() ? usual_augment : command.augment);
  const std::int64_t examples = images.examples();
  batch = command.batch.value_or(!pretrained && examples >= 20000 ? 128 : 32);
  // Enough epochs to show the network about this many images, within limits.
  const std::int64_t wanted = pretrained ? 6000 : 240000;
  const auto usual_epochs = static_cast<int>(
      std::clamp<std::int64_t>((wanted + examples / 2) / examples, 3, pretrained ? 10 : 30));
  epochs = command.epochs.value_or(freeze_epochs + usual_epochs);
  if (freeze_epochs > epochs) {
    throw UsageError(
        fmt::format("--freeze-epochs {} is more than all {} --epochs.", freeze_epochs, epochs));
  }
  if (optimizer == "sgd") {
    lr = command.lr.value_or(pretrained ? 0.02 : 0.03);
  } else {
    lr = command.lr.value_or(pretrained ? 1e-3 : 2e-3);
  }
}

data::Dataset Recipe::training_batches(const data::Dataset& images) const {
  return augmentation.decode(images, format).shuffle().with_seed(seed).batch(batch);
}

std::vector<Recipe::Phase> Recipe::phases() const {
  std::vector<Phase> all = {{0, freeze_epochs, true}, {freeze_epochs, epochs, false}};
  std::erase_if(all, [](const Phase& phase) { return phase.first == phase.end; });
  return all;
}

Schedule Recipe::schedule(std::int64_t steps) {
  return cosine_decay(steps, {.warmup_steps = steps / 10});
}

Optimizer Recipe::make_optimizer(std::int64_t steps) const {
  const Schedule schedule = Recipe::schedule(steps);
  if (optimizer == "sgd") return SGD({.learning_rate = lr, .momentum = 0.9, .schedule = schedule});
  if (optimizer == "rmsprop") return RMSprop({.learning_rate = lr, .schedule = schedule});
  if (optimizer == "adamw") return AdamW({.learning_rate = lr, .schedule = schedule});
  if (optimizer == "nadam") return Nadam({.learning_rate = lr, .schedule = schedule});
  return Adam({.learning_rate = lr, .schedule = schedule});
}

Named<std::string> Recipe::describe() const {
  Named<std::string> options = {
      {"model", architecture->name},
      {"size", fmt::format("{}x{}", format.size.height, format.size.width)},
      {"augment", augmentation.describe()},
      {"batch", std::to_string(batch)},
      {"epochs", std::to_string(epochs)},
      {"optimizer", optimizer},
      {"lr", fmt::format("{}", lr)},
      {"seed", std::to_string(seed)}};
  if (!weights.empty()) options.set("weights", weights);
  if (pool != "avg") options.set("pool", pool);
  if (loss != "cross_entropy") options.set("loss", loss);
  if (class_weight != "none") options.set("class-weight", class_weight);
  if (freeze_epochs > 0) options.set("freeze-epochs", std::to_string(freeze_epochs));
  return options;
}

}  // namespace lockstep::cli
