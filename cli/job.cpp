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

Model build_model(const TrainingData& data, const Recipe& recipe, Job::Weights weights) {
  ClassifierOptions options{.weights = weights == Job::Weights::random ? "none" : recipe.weights,
                            .format = recipe.format,
                            .pool = recipe.pool,
                            .head = recipe.head,
                            .backbone = recipe.backbone,
                            .seed = recipe.seed,
                            .hidden = recipe.hidden,
                            .activation = recipe.activation};
  if (data.is_table()) options.rows = data.train.column("features");
  return build_classifier(*recipe.architecture, data.heads, options);
}

}  // namespace

Job::Job(const TrainCommand& command, const TrainingData& data, Weights weights)
    : Job(command, data, Recipe(command, data.train, data.is_table()), weights) {}

Job::Job(const TrainCommand& command, const TrainingData& data, const Recipe& recipe,
         Weights weights)
    : data(data),
      recipe(recipe),
      batches(recipe.training_batches(data.train)),
      model(build_model(data, recipe, weights)) {
  model.metadata() = {{"data", data.identify(data.train)}};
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
  if (data.is_table()) {
    model.metadata().set("label", data.label_name);
    model.metadata().set("columns", encode_columns(data.columns));
  }
  if (command.folds > 0) model.metadata().set("folds", std::to_string(command.folds));
  if (command.val_split) model.metadata().set("val-split", fmt::format("{}", *command.val_split));
  model.metadata().set("precision", precision_of(model.strategy()));
}

void Job::compile(int epochs) const {
  CompileOptions options{.optimizer = recipe.make_optimizer(epochs * batches.batches()),
                         .mix = recipe.augmentation.mixer()};
  if (recipe.class_weight == "balanced") {
    for (const auto& [head, classes] : data.heads) {
      options.outputs.set(
          head, {.class_weights = balanced_weights(data.train.column(head), classes.size())});
    }
  }
  compile_classifier(model, options);
}

}  // namespace lockstep::cli
