#include "models/backbone.hpp"

#include <cmath>

#include "lockstep/ops.hpp"

namespace lockstep::models {
namespace {

/// A backbone whose input has this name gives both its maps, and not its usual output.
const std::string for_feature_maps = "lockstep/for_feature_maps";

}  // namespace

Backbone::Backbone(LayerConfig& config, const std::string& classifier)
    : include_top_(config.take("include_top", false)),
      normalized_(config.take("normalized", false)),
      top_(1000, {.name = classifier}) {}

LayerConfig Backbone::config() const {
  return {{"include_top", include_top_}, {"normalized", normalized_}};
}

Tensor Backbone::call(const Tensor& images) {
  const Tensor x = features(scaled(images)).last;
  return include_top_ ? top_(mean(x, {1, 2})) : x;
}

Tensors Backbone::call_many(const Tensors& inputs) {
  if (!inputs.contains(for_feature_maps)) return SavableModule::call_many(inputs);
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
  const Tensor mean = 255 * constant(Array({3}, {0.485F, 0.456F, 0.406F}));
  const Tensor deviation = 255 * constant(Array({3}, {0.229F, 0.224F, 0.225F}));
  return (pixels - mean) * (1 / deviation);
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

}  // namespace lockstep::models
