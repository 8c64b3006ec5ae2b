#pragma once

#include <string>

#include "lockstep/model.hpp"

#pragma GCC visibility push(default)

namespace lockstep::models {

/// For `Delf`.
struct DelfOptions {
  /// "resnet50" or "resnet18".
  std::string backbone = "resnet50";
  /// The backbone's, as in BackboneOptions.
  std::string weights{};
  /// How conv5 is pooled: "gem", "avg" or "max".
  std::string pool = "gem";
  /// The width of a Dense layer after the pooling; 0 leaves it out.
  std::int64_t whitening = 512;
  /// The width that an autoencoder takes conv4's features down to; 0 leaves it out.
  std::int64_t autoencoder = 128;
  /// The global descriptor's classifier: "cosine" or "dense".
  std::string head = "cosine";
};

/// All that DELF computes. The maps of its local branch have the height and width of `conv4`.
struct DelfOutputs {
  /// The backbone's maps, at 1/16 and 1/32 of the image's size.
  Tensor conv4;
  Tensor conv5;
  /// `[batch, width]`, each of length 1.
  Tensor global_descriptor;
  /// `[batch, classes]`: the model's own output.
  Tensor logits;
  /// `[batch, height, width, 1]`, not negative.
  Tensor attention;
  /// `[batch, height, width, channels]`, each of length 1: the autoencoder's code, or else conv4.
  Tensor local_descriptors;
  /// The autoencoder's estimate of conv4. Without one it is undefined.
  Tensor reconstruction;
  /// `[batch, classes]`, from the features that the attention has pooled.
  Tensor attention_logits;
};

/// For `Delf::losses` and `Delf::compile`.
struct DelfLossOptions {
  /// Left empty, it is ArcFace for a cosine head, and else cross-entropy.
  Loss global{};
  /// The factors of the other two in the total.
  double attention_weight = 1;
  double reconstruction_weight = 10;
};

/// What `Delf::losses` gives.
struct DelfLosses {
  /// Each is `f32[batch]`. Without an autoencoder the last is 0.
  Tensor global;
  Tensor attention;
  Tensor reconstruction;
  /// The scalar to minimise.
  Tensor total;
};

/// Global and local features for image retrieval, trained together from labels alone. Only the
/// global loss reaches the backbone. As a Model it is a classifier with the one output "label".
class Delf : public Model {
 public:
  /// A new one, for an input of images.
  Delf(const Symbol& image, std::int64_t classes, const DelfOptions& options = {},
       const ModelOptions& model_options = {}, Location where = Location::current());
  /// The same model again, such as one from `load`. Any other kind of model is an error.
  explicit Delf(const Model& model, Location where = Location::current());
  /// Whether a model is one of these.
  static bool is(const Model& model);

  /// Inside a step, on pixels of any size.
  [[nodiscard]] DelfOutputs outputs(const Tensor& images, Mode mode = Mode::inherit,
                                    Location where = Location::current()) const;
  /// Inside a step.
  [[nodiscard]] DelfLosses losses(const DelfOutputs& outputs, const Tensor& labels,
                                  const DelfLossOptions& options = {},
                                  Location where = Location::current()) const;

  /// Has `fit` train on all three losses. Its scores "loss" and "accuracy", and all of
  /// `evaluate`'s, are the global classifier's. Those are what `metrics` are for.
  void compile(const Optimizer& optimizer, const DelfLossOptions& options = {},
               const std::vector<Metric>& metrics = {Accuracy()},
               Location where = Location::current()) const;
};

}  // namespace lockstep::models

#pragma GCC visibility pop
