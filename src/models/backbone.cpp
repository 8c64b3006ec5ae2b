#include "models/backbone.hpp"

#include <cmath>

#include "lockstep/ops.hpp"
#include "nn/keras_names.hpp"

namespace lockstep::models {
namespace {

/// A backbone whose input has this name gives both its maps, and not its usual output.
const std::string for_feature_maps = "lockstep/for_feature_maps";

using Maker = std::function<Layer(const BackboneOptions&, Location)>;

const Named<Maker>& makers() {
  static const Named<Maker> all = [] {
    Named<Maker> known = {{"resnet18", resnet18}, {"resnet50", resnet50}, {"xception", xception}};
    for (const bool tf_style : {false, true}) {
      int variant = 0;
      for (const auto make : {efficientnet_b0, efficientnet_b1, efficientnet_b2, efficientnet_b3,
                              efficientnet_b4, efficientnet_b5, efficientnet_b6, efficientnet_b7}) {
        known.set(fmt::format("{}efficientnet_b{}", tf_style ? "tf_" : "", variant++),
                  [=](const BackboneOptions& options, Location where) {
                    return make({.weights = options.weights,
                                 .include_top = options.include_top,
                                 .normalized = options.normalized,
                                 .tf_style = tf_style,
                                 .name = options.name},
                                where);
                  });
      }
    }
    return known;
  }();
  return all;
}

}  // namespace

Backbone::Backbone(bool include_top, bool normalized, const std::string& classifier)
    : include_top_(include_top), normalized_(normalized), top_(1000, {.name = classifier}) {}

void Backbone::settings(Settings& visit) {
  visit("include_top", include_top_);
  visit("normalized", normalized_);
}

Tensor Backbone::call(const Tensor& images) {
  const Tensor x = features(scaled(images)).last;
  return include_top_ ? top_(mean(x, {1, 2})) : x;
}

Tensors Backbone::call_many(const Tensors& inputs) {
  if (!inputs.contains(for_feature_maps)) return BuiltIn::call_many(inputs);
  const auto [fine, last] = features(scaled(inputs[for_feature_maps]));
  return {{"fine", fine}, {"last", last}};
}

Tensor Backbone::scaled(const Tensor& images) const {
  if (images.rank() != 4 || (images.shape()[3] != 1 && images.shape()[3] != 3)) {
    fail("it needs images as [batch, height, width, 1 or 3], but got {}.", graph::describe(images));
  }
  const Shape colour = images.shape().with(3, 3);
  if (normalized_) {
    graph::require_dtype("a backbone with .normalized", images, {f32});
    return broadcast_to(images, colour);
  }
  const Tensor pixels = cast(images, f32);
  if (scaling() == Scaling::symmetric) return broadcast_to((pixels - 127.5) * (1 / 127.5), colour);
  const Tensor center = 255 * constant(Array({3}, {0.485F, 0.456F, 0.406F}));
  const Tensor spread = 255 * constant(Array({3}, {0.229F, 0.224F, 0.225F}));
  return (pixels - center) * (1 / spread);
}

const Backbone* as_backbone(const Layer& layer) {
  return dynamic_cast<const Backbone*>(state_of(layer).module.get());
}

Tensors call_aside(const Layer& layer, const Tensors& inputs, Mode mode) {
  Named<Type> usual = state_of(layer).outputs;
  Tensors outputs = call_layer(layer, inputs, mode);
  state_of(layer).outputs = std::move(usual);
  return outputs;
}

FeatureMaps feature_maps(const Layer& backbone, const Tensor& images) {
  const Tensors maps = call_aside(backbone, {{for_feature_maps, images}}, Mode::inherit);
  return {maps["fine"], maps["last"]};
}

FeatureMaps through_blocks(const std::vector<Layer>& blocks, std::size_t fine_blocks, Tensor x) {
  Tensor fine;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (i == fine_blocks) fine = x;
    x = blocks[i](x);
  }
  return {fine, x};
}

Initializer he_for_fan(std::int64_t fan) {
  return uniform_within(std::sqrt(6 / static_cast<double>(fan)));
}

BatchNorm torch_batch_norm(const std::string& name, const Initializer& gamma, double epsilon) {
  return BatchNorm({.momentum = 0.9,
                    .epsilon = epsilon,
                    .unbiased = true,
                    .gamma_initializer = gamma,
                    .name = name});
}

Layer backbone(const std::string& name, const BackboneOptions& options, Location where) {
  const CallSite site(where);
  return find_by_name("backbone", name, makers()).second(options, where);
}

std::vector<std::string> backbone_names() { return makers().names(); }

}  // namespace lockstep::models
