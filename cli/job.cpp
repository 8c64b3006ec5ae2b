#include "job.hpp"

#include <fmt/core.h>

#include "sources.hpp"

namespace lockstep::cli {

struct Job::Sets {
  explicit Sets(const TrainCommand& command)
      : train(data::images(command.data.path, image_options(command.data))) {
    if (train.classes.size() < 2) {
      throw Error(fmt::format(
          "every image in {} has the label \"{}\".\n  Training needs two classes or more.",
          command.data.path, train.classes[0]));
    }
    if (command.val_split) {
      const data::Split parts =
          data::split(train.dataset, *command.val_split, {.stratify = "label"});
      train.dataset = parts.train;
      val = parts.validation;
    } else if (!command.val.empty()) {
      data::ImageOptions features = image_options(command.data);
      features.classes = train.classes;
      val = data::images(command.val, features).dataset;
    }
  }

  data::ImageSet train;
  std::optional<data::Dataset> val;
};

Job::Job(const TrainCommand& command, Weights weights) : Job(command, weights, Sets(command)) {}

Job::Job(const TrainCommand& command, Weights weights, const Sets& sets)
    : train(sets.train),
      val(sets.val),
      recipe(command, train.dataset),
      batches(recipe.training_batches(train.dataset)),
      model(build_classifier(*recipe.architecture,
                             weights == Weights::random ? "none" : recipe.weights, recipe.format,
                             std::ssize(train.classes), recipe.seed)) {
  model.set_classes(train.classes);
  model.metadata() = recipe.describe();
  const DataOptions& source = command.data;
  for (const auto& [name, feature] : Named<std::string>{{"image", source.image},
                                                        {"label", source.label},
                                                        {"id", source.id},
                                                        {"raw-shape", source.raw_shape}}) {
    if (!feature.empty()) model.metadata().set(name, feature);
  }
  if (command.val_split) model.metadata().set("val-split", fmt::format("{}", *command.val_split));
  model.metadata().set("precision", precision_of(model.strategy()));
}

void Job::compile(int epochs) const {
  compile_classifier(model, recipe.make_optimizer(epochs * batches.batches()),
                     recipe.augmentation.mixer());
}

}  // namespace lockstep::cli
