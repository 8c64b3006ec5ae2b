#include "recipes/job.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "core/log.hpp"
#include "recipes/flat_record.hpp"
#include "recipes/model_parts.hpp"
#include "recipes/optimizers.hpp"
#include "recipes/origin.hpp"
#include "recipes/output.hpp"
#include "recipes/predictions.hpp"
#include "train/model_state.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {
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

/// The first weights decided how pixels are scaled and padded, which no checkpoint holds. So they
/// are opened again, but a run goes on without them too.
Model build_for_resuming(Blueprint blueprint) {
  try {
    return build_classifier(blueprint);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted || !blueprint.options.weights) throw;
    const std::string first = *std::exchange(blueprint.options.weights, "none");
    Model model = build_classifier(blueprint);
    log_warning("Going on without the weights {}, and so with the usual scaling of {}: {}", first,
                *blueprint.options.model, error.problem());
    return model;
  }
}

void describe(const Model& model, const TrainingData& data, const Options& options) {
  model.metadata().set(loss_key, *options.loss);
  if (!data.feature_columns().empty()) model.set_columns(data.feature_columns());
  if (!data.pixels.empty()) model.set_columns(data.pixels);
  Scoring scoring{.metrics = options.metric, .head_weights = options.head_weights};
  const std::string& head = data.heads.begin()->first;
  if (!data.class_names.empty()) {
    model.set_classes(data.class_names, head);
    scoring.labels = data.heads[head];
  }
  if (data.schema.task == Task::multi_label)
    scoring.tag_separator = separator_for(data.heads[head], data.schema.tag_separator);
  if (std::ranges::count(options.metric, "quadratic_kappa") > 0) scoring.grades = data.grades;
  scoring.store_in(model);
}

Model build_model(const TrainingData& data, const Recipe& recipe, Job::Weights weights,
                  const std::optional<Layer>& backbone) {
  const Options& options = recipe.options;
  Blueprint blueprint{options, data.heads, recipe.format, {}, backbone, data.is_table()};
  if (weights == Job::Weights::random || options.from) blueprint.options.weights = "none";
  if (!data.feature_columns().empty()) blueprint.rows = data.train.column("features");
  if (data.schema.task == Task::regress) blueprint.targets = data.train.column("label");
  if (!options.from || weights == Job::Weights::random) {
    Model model = weights == Job::Weights::for_resuming ? build_for_resuming(blueprint)
                                                        : build_classifier(blueprint);
    describe(model, data, options);
    return model;
  }
  const Origin origin(*options.from);
  const Model old = origin.model_for(data);
  if (!backbone) blueprint.backbone = Origin::body_like(old);
  Model model = build_classifier(blueprint);
  describe(model, data, options);
  const std::vector<std::string> new_heads = origin.copy_weights(old, model, options);
  if (options.verbose && weights == Job::Weights::as_asked &&
      (data.fold == 0 || options.only_fold)) {
    note(fmt::format(
        "Starting from {}, with {}", *options.from,
        new_heads.empty() ? "its head too" : "a new head for " + quoted_list(new_heads)));
  }
  return model;
}

}  // namespace

Job::Job(const TrainingData& data, const Recipe& recipe, Weights weights,
         const std::optional<Layer>& backbone)
    : data(data), recipe(recipe), model(build_model(data, recipe, weights, backbone)) {}

data::Dataset Job::batches(const Recipe::Phase& phase) const {
  data::Dataset stream =
      (phase.keeps_features ? kept->train.rows_for(data.train) : recipe.augmented(data.train))
          .shuffle();
  if (phase.passes_per_epoch > 1) stream = stream.repeat(phase.passes_per_epoch);
  return stream.with_seed(*recipe.options.seed).batch(*phase.options.batch);
}

Examples Job::validation(const Recipe::Phase& phase) const {
  if (!data.val) return {};
  return phase.keeps_features ? kept->val->rows_for(*data.val) : recipe.prepared(*data.val);
}

Model Job::compiled_for(const Recipe::Phase& phase) const {
  model.set_trainable(true);
  if (phase.is_frozen) model.layer(backbone_layer).set_trainable(false);
  Model trained = phase.keeps_features ? heads_model_of(model) : model;
  const std::int64_t steps = (phase.end - phase.first) * batches(phase).batches();
  CompileOptions options{.optimizer =
                             make_optimizer(phase.options, phase.schedule(steps), trained)};
  if (!phase.keeps_features) options.mix = recipe.augmentation.mixer();
  if (recipe.options.class_weight == "balanced") {
    for (const auto& [head, classes] : data.heads) {
      options.outputs.set(
          head, {.class_weights = balanced_weights(data.train.column(head), classes.size())});
    }
  }
  compile_classifier(trained, options, *recipe.options.label_smoothing);
  compiled_state(trained, "fit").epochs_in_all = *recipe.options.epochs;
  return trained;
}

void Job::require_memory() const {
  const Recipe::Phase phase = recipe.phases().back();
  if (phase.keeps_features || compiled_for(phase).check(batches(phase), model.strategy()).fits())
    return;
  fail(ErrorKind::out_of_memory, "there is not enough memory for the step.",
       Hint("Use a smaller {} or {}.", OptionName("batch"), OptionName("size")));
}

bool Job::ends_on_features() const { return kept && recipe.phases().back().keeps_features; }

void Job::save(const Record& record, const std::filesystem::path& folder) const {
  for (const auto& [key, value] : to_flat_metadata(record, recipe.summary)) {
    model.metadata().set(key, value);
  }
  model.metadata().set(record_key, encode(record));
  model.save(folder, {.overwrite = true});
}

}  // namespace lockstep::recipes
