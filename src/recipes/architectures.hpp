#pragma once

#include "core/task.hpp"
#include "lockstep/recipes.hpp"

// The choices of the option `model`. All that the recipe knows of a network is in its entry.
namespace lockstep::recipes {

/// The layer of a classifier that `freeze_epochs` freezes.
inline const std::string backbone_layer = "backbone";

/// The choice of `pool` that takes a ViT's class token. Any backbone that has one defaults to it.
inline const std::string token_pooling = "token";

/// Each head's names of classes, tags or targets. An only head is called "label".
using Heads = Named<std::vector<std::string>>;

/// What a classifier is built from.
struct Blueprint {
  /// Settled ones.
  Options options;
  Heads heads;
  image::Format format{};
  /// The training rows of a table, or of the columns beside images, which decide their scaling.
  std::optional<Array> rows{};
  /// One to use in the place of a new backbone or small CNN.
  std::optional<Layer> backbone{};
  bool is_table = false;
  /// A regression's training targets, which decide theirs.
  std::optional<Array> targets{};
};

struct Architecture {
  std::string name;
  /// A model from the feature "image", or a table's "features", to each head's logits.
  Model (*build)(const Blueprint& blueprint, const ModelOptions& common);
  /// The side of the square that images are brought to, unless they share one size.
  std::int64_t usual_size;
  /// The longest side at which images that share one size are left as they are.
  std::int64_t largest_kept_size;
  /// A side that was not asked for is rounded up to a multiple of this: a ViT's patch.
  std::int64_t size_multiple = 1;
  /// False for a network that has no pretrained weights.
  bool has_backbone = false;
  /// Whether it takes `hidden` and `activation`, and so a table.
  bool is_fully_connected = false;

  /// Its own defaults, which come before the table's. `backbone` applies only where it has one.
  Options defaults{};
  std::vector<std::string> photo_augment = {"flip"};
  /// The loss for a cosine head.
  std::string cosine_loss = "cross_entropy";
  /// Adam's rate, from pretrained weights.
  double fine_tuning_rate = 1e-3;

  /// For a network with a train step of its own, which takes one label, no class weights and no
  /// mixing: how to tell one of its models, and how to compile it.
  bool (*recognizes)(const Model& model) = nullptr;
  void (*compile)(const Model& model, const CompileOptions& options) = nullptr;
};

/// An unknown name is an error.
const Architecture& find_architecture(const std::string& name);

/// Whether it begins with trained weights, under these options.
bool is_pretrained(const Options& options, const Architecture& architecture);

std::vector<std::string> architecture_names();
std::vector<std::string> pooling_names();
std::vector<std::string> head_names();

Model build_classifier(const Blueprint& blueprint);

/// Compiles with the metrics and the loss that the model's metadata names.
/// Labels are smoothed in training alone, so that validation losses can be compared.
void compile_classifier(const Model& model, CompileOptions options = {}, double smoothing = 0);

/// The name of the layer that gives a head's outputs.
std::string head_layer(const std::string& head, std::size_t heads);
Task task_of(const Model& model);
Heads heads_of(const Model& model);

/// False for a model of a table's rows.
bool takes_images(const Model& model);

}  // namespace lockstep::recipes
