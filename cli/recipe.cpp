#include "recipe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/delf.hpp"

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
      const Extent own{shape[0], shape[1]};
      same_size = same_size && (i == 0 || own == size);
      size = own;
      longest_side = std::max({longest_side, own.height, own.width});
      grey = grey && shape[2] == 1;
    }
  }

  Extent size;
  bool same_size = true;
  std::int64_t longest_side = 0;
  bool grey = true;
};

Extent default_size(const Architecture& architecture, const Survey& survey) {
  const bool are_thumbnails = survey.longest_side <= largest_thumbnail;
  // A backbone halves an image five times, so it gets at least 64 pixels.
  if (survey.same_size && survey.longest_side <= architecture.largest_kept_size &&
      !(are_thumbnails && architecture.has_backbone)) {
    return survey.size;
  }
  const std::int64_t side = are_thumbnails ? largest_thumbnail : architecture.usual_size;
  return {side, side};
}

bool wants_weights(const TrainCommand& command) {
  return !command.weights.empty() && command.weights != "none";
}

}  // namespace

Recipe::Recipe(const TrainCommand& command, const data::Dataset& examples, bool is_table)
    : is_table(is_table),
      weights(command.weights),
      hidden(command.hidden.empty() ? ClassifierOptions().hidden : command.hidden),
      activation(command.activation.empty() ? ClassifierOptions().activation : command.activation),
      freeze_epochs(command.freeze_epochs),
      optimizer(command.optimizer),
      class_weight(command.class_weight),
      seed(command.seed) {
  if (is_table) {
    suit_table(command);
  } else {
    suit_images(command, examples);
  }
  choose_head(command);
  require_fitting_options(command);
  choose_pace(command, examples.examples());
}

void Recipe::suit_images(const TrainCommand& command, const data::Dataset& images) {
  const Survey survey(images);
  const bool are_thumbnails = survey.longest_side <= largest_thumbnail;
  const char* const usual_model =
      are_thumbnails && !wants_weights(command) ? "small-cnn" : "resnet18";
  architecture = &find_architecture(command.model.empty() ? usual_model : command.model);
  format = {command.size.empty() ? default_size(*architecture, survey) : parse_size(command.size),
            survey.grey && !architecture->has_backbone ? 1 : 3};
  std::vector<std::string> usual_augment = {are_thumbnails ? "none" : "flip"};
  // A mirror image is another scene, as far as local features go.
  if (is_delf() && !are_thumbnails) usual_augment = {"resized-crop", "color"};
  augmentation = Augmentation(command.augment.empty() ? usual_augment : command.augment);
}

void Recipe::suit_table(const TrainCommand& command) {
  architecture = &find_architecture(mlp_name);
  const auto refuse = [&](const std::string& option) {
    throw UsageError(fmt::format("{} is for images, but {} is a table of numbers: leave it out.",
                                 option, command.data.path));
  };
  if (!command.model.empty() && command.model != mlp_name) refuse("--model " + command.model);
  if (!command.size.empty()) refuse("--size");
  if (Augmentation(command.augment).describe() != "none") refuse("--augment");
}

void Recipe::choose_head(const TrainCommand& command) {
  const auto given_or = [](const std::string& given, const std::string& usual) {
    return given.empty() ? usual : given;
  };
  const models::DelfOptions delf;
  backbone = given_or(command.backbone, is_delf() ? delf.backbone : "");
  pool = given_or(command.pool, is_delf() ? delf.pool : "avg");
  head = given_or(command.head, is_delf() || command.loss == "arcface" ? "cosine" : "dense");
  loss = given_or(command.loss, is_delf() && head == "cosine" ? "arcface" : "cross_entropy");
}

void Recipe::require_fitting_options(const TrainCommand& command) const {
  if (loss == "arcface" && head != "cosine")
    throw UsageError("--loss arcface needs --head cosine.");
  if (!is_delf() && !backbone.empty()) {
    throw UsageError("--backbone needs --model delf. For a classifier, name it with --model.");
  }
  if (is_delf() && (augmentation.mixer() || class_weight != "none")) {
    throw UsageError("--model delf takes no --class-weight, mixup or cutmix: leave them out.");
  }
  if (!architecture->has_backbone && wants_weights(command)) {
    throw UsageError(architecture->name + " has no pretrained weights: leave out --weights.");
  }
  if (!architecture->has_backbone && !command.pool.empty()) {
    throw UsageError("--pool needs a backbone, such as --model resnet18.");
  }
  if (!is_pretrained() && freeze_epochs > 0) {
    throw UsageError("--freeze-epochs needs a pretrained backbone, such as --model resnet18.");
  }
  if (architecture->name != mlp_name && !(command.hidden.empty() && command.activation.empty())) {
    throw UsageError("--hidden and --activation need --model mlp.");
  }
}

void Recipe::choose_pace(const TrainCommand& command, std::int64_t examples) {
  const bool pretrained = is_pretrained();
  batch = command.batch.value_or(!pretrained && examples >= 20000 ? 128 : 32);
  // Enough epochs to show the network about so many examples, within limits.
  const auto to_show = [&](std::int64_t wanted, int least, int most) {
    return static_cast<int>(
        std::clamp<std::int64_t>((wanted + examples / 2) / examples, least, most));
  };
  const int usual_epochs = pretrained ? to_show(6000, 3, 10)
                           : is_table ? to_show(30000, 10, 100)
                                      : to_show(240000, 3, 30);
  epochs = command.epochs.value_or(freeze_epochs + usual_epochs);
  if (freeze_epochs > epochs) {
    throw UsageError(
        fmt::format("--freeze-epochs {} is more than all {} --epochs.", freeze_epochs, epochs));
  }
  if (optimizer == "sgd") {
    lr = command.lr.value_or(pretrained ? 0.02 : 0.03);
  } else if (pretrained && is_delf()) {
    // Its features must serve classes that it has not seen, which a higher rate trains away.
    lr = command.lr.value_or(3e-4);
  } else {
    lr = command.lr.value_or(pretrained ? 1e-3 : is_table ? 1e-2 : 2e-3);
  }
}

bool Recipe::is_pretrained() const { return architecture->has_backbone && weights != "none"; }

data::Dataset Recipe::training_batches(const data::Dataset& examples) const {
  const data::Dataset stream = is_table ? examples : augmentation.decode(examples, format);
  return stream.shuffle().with_seed(seed).batch(batch);
}

data::Transform Recipe::preparation() const {
  return is_table ? data::Transform() : image::decode("image", format);
}

data::Dataset Recipe::prepared(const data::Dataset& examples) const {
  return is_table ? examples : examples.map(preparation());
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
  if (is_table) {
    options.erase("size");
    options.erase("augment");
  }
  if (architecture->name == mlp_name) {
    options.set("hidden", fmt::format("{}", fmt::join(hidden, ",")));
    options.set("activation", activation);
  }
  if (!weights.empty()) options.set("weights", weights);
  if (is_delf()) options.set("backbone", backbone);
  if (is_delf() || pool != "avg") options.set("pool", pool);
  if (is_delf() || head != "dense") options.set("head", head);
  if (is_delf() || loss != "cross_entropy") options.set("loss", loss);
  if (class_weight != "none") options.set("class-weight", class_weight);
  if (freeze_epochs > 0) options.set("freeze-epochs", std::to_string(freeze_epochs));
  return options;
}

std::string Recipe::as_arguments() const {
  std::string text;
  for (const auto& [name, value] : describe()) text += fmt::format(" --{} {}", name, value);
  return text;
}

}  // namespace lockstep::cli
