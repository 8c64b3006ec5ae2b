#include "job.hpp"

#include <fmt/format.h>

#include "sources.hpp"

namespace lockstep::cli {
namespace {

/// Weights under which each class that occurs counts as much as any other, and whose mean over the
/// examples is 1.
std::vector<double> balanced_weights(const Array& labels, std::size_t classes) {
  std::vector<double> weights(classes);
  for (const std::int32_t label : labels.values<std::int32_t>()) ++weights[label];
  const auto present = static_cast<double>(classes - std::ranges::count(weights, 0.0));
  for (double& weight : weights) {
    if (weight > 0) weight = static_cast<double>(labels.elements()) / (present * weight);
  }
  return weights;
}

/// Tells one set of images from another, wherever each lies, by its size and a few of its examples.
std::string identify(const data::Dataset& images) {
  constexpr std::int64_t samples = 16;
  Random hash(0);
  for (std::int64_t i = 0; i < samples; ++i) {
    for (const auto& [name, value] : images.example(i * images.examples() / samples)) {
      if (name == "id") continue;
      if (value.dtype() == bytes) {
        for (const std::string& text : value.values<std::string>()) hash = hash.fork(text);
      } else {
        hash = hash.fork(
            {reinterpret_cast<const char*>(value.memory().data()), value.memory().size()});
      }
    }
  }
  return fmt::format("{} images (sample {:08x})", images.examples(), hash.bits() >> 32);
}

}  // namespace

struct Job::Sets {
  explicit Sets(const TrainCommand& command)
      : train(data::images(command.data.path, image_options(command.data))) {
    for (const auto& [head, classes] : train.labels) {
      if (classes.size() > 1) continue;
      throw Error(
          fmt::format("every image in {} has the {} \"{}\".\n  Training needs two classes or more.",
                      command.data.path, head, classes[0]));
    }
    if (command.val_split) {
      const data::Split parts =
          data::split(train.dataset, *command.val_split, {.stratify = train.labels.names()[0]});
      train.dataset = parts.train;
      val = parts.validation;
    } else if (!command.val.empty()) {
      data::ImageOptions features = image_options(command.data);
      fix_classes(features, train.labels);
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
      model(build_classifier(*recipe.architecture, train.labels,
                             {weights == Weights::random ? "none" : recipe.weights, recipe.format,
                              recipe.pool, recipe.seed})) {
  model.metadata() = {{"data", identify(train.dataset)}};
  for (const auto& [name, value] : recipe.describe()) model.metadata().set(name, value);
  if (!command.val.empty()) model.metadata().set("val", "given");
  const DataOptions& source = command.data;
  for (const auto& [name, feature] :
       Named<std::string>{{"image", source.image},
                          {"label", fmt::format("{}", fmt::join(source.labels, ","))},
                          {"id", source.id},
                          {"raw-shape", source.raw_shape}}) {
    if (!feature.empty()) model.metadata().set(name, feature);
  }
  if (command.val_split) model.metadata().set("val-split", fmt::format("{}", *command.val_split));
  model.metadata().set("precision", precision_of(model.strategy()));
}

void Job::compile(int epochs) const {
  CompileOptions options{.optimizer = recipe.make_optimizer(epochs * batches.batches()),
                         .mix = recipe.augmentation.mixer()};
  if (recipe.class_weight == "balanced") {
    for (const auto& [head, classes] : train.labels) {
      options.outputs.set(
          head, {.class_weights = balanced_weights(train.dataset.column(head), classes.size())});
    }
  }
  compile_classifier(model, options);
}

}  // namespace lockstep::cli
