#include "recipes/architectures.hpp"

#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "lockstep/cosine.hpp"
#include "lockstep/delf.hpp"
#include "lockstep/layers.hpp"
#include "lockstep/models.hpp"
#include "models/backbone_table.hpp"
#include "nn/layers/for_recipe.hpp"
#include "recipes/options.hpp"
#include "train/model_state.hpp"
#include "train/saved_facts.hpp"
#include "train/task_scoring.hpp"

namespace lockstep::recipes {
namespace {

const Named<Layer (*)()>& poolings() {
  static const Named<Layer (*)()> all = {{"avg", []() -> Layer { return GlobalAveragePool2D(); }},
                                         {"max", []() -> Layer { return GlobalMaxPool2D(); }},
                                         {"gem", []() -> Layer { return GeM(); }}};
  return all;
}

/// A preset's head starts from zeros: on few examples, training would not undo random weights. A
/// regression's then starts from the mean.
Layer dense_head(std::int64_t classes, const std::string& name, const Options& options) {
  return Dense(classes, {.activation = task_in(options) == Task::multi_label ? "sigmoid" : "linear",
                         .initializer = options.preset || task_in(options) == Task::regress
                                            ? zeros()
                                            : glorot_uniform(),
                         .name = name});
}

Layer cosine_head(std::int64_t classes, const std::string& name, const Options& /*options*/) {
  return CosineClassifier(classes, {.name = name});
}

const auto& head_kinds() {
  static const Named<decltype(&dense_head)> all = {{"dense", dense_head}, {"cosine", cosine_head}};
  return all;
}

Symbol input_for(const Blueprint& blueprint) {
  if (blueprint.is_table) return input("features", {blueprint.rows->shape()[1]});
  const image::Format& format = blueprint.format;
  return input("image", {format.size.height, format.size.width, format.channels}, u8);
}

Symbol small_cnn_features(const Symbol& examples, const Blueprint& blueprint) {
  return (blueprint.backbone ? *blueprint.backbone : models::small_cnn())(examples);
}

Symbol mlp_features(const Symbol& examples, const Blueprint& blueprint) {
  Symbol x = blueprint.is_table ? normalization_with_gaps(*blueprint.rows, "scaling")(examples)
                                : Flatten()(Rescaling(1.0 / 255)(examples));
  for (const std::int64_t& width : blueprint.options.hidden) {
    // That before the heads is theirs.
    if (blueprint.options.dropout > 0 && &width != blueprint.options.hidden.data())
      x = Dropout(*blueprint.options.dropout)(x);
    x = Dense(width, {.activation = *blueprint.options.activation})(x);
  }
  return x;
}

Symbol backbone_features(const Symbol& examples, const Blueprint& blueprint) {
  const Options& options = blueprint.options;
  const bool pools_itself = !models::find_backbone(*options.model).own_pooling.empty();
  const Layer backbone =
      blueprint.backbone
          ? *blueprint.backbone
          : models::backbone(*options.model, {.weights = *options.weights,
                                              .name = backbone_layer,
                                              .pooling = pools_itself ? *options.pool : "none"});
  return pools_itself ? backbone(examples) : poolings()[*options.pool]()(backbone(examples));
}

template <Symbol (*features_of)(const Symbol&, const Blueprint&)>
Model with_heads(const Blueprint& blueprint, const ModelOptions& common) {
  constexpr std::int64_t width_for_columns = 32;
  const Options& options = blueprint.options;
  std::vector<Symbol> inputs = {input_for(blueprint)};
  Symbol features = features_of(inputs[0], blueprint);
  if (options.dropout > 0) features = Dropout(*options.dropout, {"head_dropout"})(features);
  if (blueprint.rows && !blueprint.is_table) {
    inputs.push_back(input("features", {blueprint.rows->shape()[1]}));
    const Symbol scaled = normalization_with_gaps(*blueprint.rows, "head_scaling")(inputs[1]);
    const Symbol hidden =
        Dense(width_for_columns, {.activation = "relu", .name = "head_columns"})(scaled);
    features = Concatenate({.name = "head_join"})(std::vector{features, hidden});
  }
  Named<Symbol> outputs;
  for (const auto& [head, classes] : blueprint.heads) {
    const Layer layer = head_kinds()[*options.head](
        std::ssize(classes), head_layer(head, blueprint.heads.size()), options);
    outputs.set(head, blueprint.targets
                          ? inverse_normalization(*blueprint.targets, units_layer)(layer(features))
                          : layer(features));
  }
  return {inputs, outputs, common};
}

Architecture delf() {
  const auto build = [](const Blueprint& blueprint, const ModelOptions& common) -> Model {
    const Options& options = blueprint.options;
    return models::Delf(input_for(blueprint), std::ssize(blueprint.heads.begin()->second),
                        {.backbone = *options.backbone,
                         .weights = *options.weights,
                         .pool = *options.pool,
                         .head = *options.head},
                        common);
  };
  const auto compile = [](const Model& model, const CompileOptions& options) {
    models::Delf(model).compile(options.optimizer, {options.loss}, options.metrics);
  };
  const models::DelfOptions usual;
  return {.name = "delf",
          .build = build,
          .usual_size = 321,
          .largest_kept_size = 321,
          .has_backbone = true,
          .defaults = {.backbone = usual.backbone, .pool = usual.pool, .head = usual.head},
          // A mirror image is another scene, as far as local features go.
          .photo_augment = {"resized-crop", "color"},
          .cosine_loss = "arcface",
          // Its features must serve classes that it has not seen, which a higher rate trains away.
          .fine_tuning_rate = 3e-4,
          .recognizes = models::Delf::is,
          .compile = compile};
}

const std::vector<Architecture>& architectures() {
  static const std::vector<Architecture> all = [] {
    std::vector<Architecture> known = {{.name = "small-cnn",
                                        .build = with_heads<small_cnn_features>,
                                        .usual_size = 64,
                                        .largest_kept_size = 96},
                                       {.name = "mlp",
                                        .build = with_heads<mlp_features>,
                                        .usual_size = 32,
                                        .largest_kept_size = 64,
                                        .is_fully_connected = true}};
    for (const models::BackboneEntry& entry : models::backbone_table()) {
      known.push_back({.name = entry.name,
                       .build = with_heads<backbone_features>,
                       .usual_size = entry.default_size,
                       .largest_kept_size = entry.largest_kept_size,
                       .size_multiple = entry.size_multiple,
                       .has_backbone = true,
                       .fine_tuning_rate = entry.fine_tuning_rate});
      if (!entry.own_pooling.empty()) known.back().defaults.pool = entry.own_pooling;
    }
    known.push_back(delf());
    return known;
  }();
  return all;
}

}  // namespace

const Architecture& find_architecture(const std::string& name) {
  const auto found = std::ranges::find(architectures(), name, &Architecture::name);
  if (found == architectures().end()) detail::throw_unknown_name(name, architecture_names());
  return *found;
}

bool is_pretrained(const Options& options, const Architecture& architecture) {
  return architecture.has_backbone && (options.from || options.weights != "none");
}

std::vector<std::string> architecture_names() {
  std::vector<std::string> names;
  for (const Architecture& architecture : architectures()) names.push_back(architecture.name);
  return names;
}

std::vector<std::string> pooling_names() {
  std::vector<std::string> names = poolings().names();
  names.push_back(token_pooling);
  return names;
}

std::vector<std::string> head_names() { return head_kinds().names(); }

Model build_classifier(const Blueprint& blueprint) {
  const Architecture& architecture = find_architecture(*blueprint.options.model);
  Model model = architecture.build(blueprint, {.seed = *blueprint.options.seed,
                                               .image_fit = blueprint.format.fit,
                                               .name = architecture.name,
                                               .image_decoding = blueprint.format.decoding});
  for (const auto& [head, classes] : blueprint.heads) model.set_classes(classes, head);
  model_state_of(model).task = task_in(blueprint.options);
  return model;
}

void compile_classifier(const Model& model, CompileOptions options, double smoothing) {
  const Task task = task_of(model);
  options.metrics = metrics_of(model, task);
  for (const Architecture& architecture : architectures()) {
    if (architecture.recognizes == nullptr || !architecture.recognizes(model)) continue;
    // Without a name for its loss, it takes the one that suits its head.
    if (model.metadata().contains(loss_key)) options.loss = loss_of(model, task);
    return architecture.compile(model, options);
  }
  options.loss = loss_of(model, task);
  CompileOptions training = options;
  training.loss = loss_of(model, task, smoothing);
  compile_apart(model, training, options);
  add_means_over_heads(model);
}

std::string head_layer(const std::string& head, std::size_t heads) {
  std::string name = heads == 1 ? "head" : "head." + head;
  std::ranges::replace(name, '/', '.');
  return name;
}

Task task_of(const Model& model) { return model_state_of(model).task.value_or(Task::classify); }

Heads heads_of(const Model& model) {
  Heads heads;
  for (const std::string& name : model.output_names()) heads.set(name, model.classes(name));
  return heads;
}

bool takes_images(const Model& model) { return first_image_format(model).has_value(); }

Model make_classifier(const std::string& model, Extent size, std::int64_t classes, Location where) {
  const CallSite site(where);
  if (classes < 1) fail("a classifier cannot have {} classes.", classes);
  Options options = validated(Options{.size = size, .model = model, .weights = "none"});
  fill_unset(options, find_architecture(*options.model).defaults);
  fill_unset(options, usual_options());
  std::vector<std::string> names(classes);
  for (std::int64_t i = 0; i < classes; ++i) names[i] = std::to_string(i);
  Model classifier = build_classifier({options, {{"label", names}}, {size}});
  compile_classifier(classifier);
  return classifier;
}

}  // namespace lockstep::recipes
