#include "models/backbone.hpp"

#include <algorithm>
#include <cmath>

#include "lockstep/ops.hpp"

namespace lockstep::models {
namespace {

/// A backbone whose input has this name gives all its maps, and not its usual output.
const std::string for_feature_maps = "lockstep/for_feature_maps";

Tensor last_of(const Tensors& maps) { return std::prev(maps.end())->second; }

Tensor per_channel(const std::vector<double>& values) {
  return constant(Array({3}, std::vector<float>(values.begin(), values.end())));
}

}  // namespace

TimmWeight TimmWeight::usual(const std::string& path, const Shape& ours) {
  static const Named<std::string> leaves = {{"kernel", "weight"},
                                            {"gamma", "weight"},
                                            {"beta", "bias"},
                                            {"moving_mean", "running_mean"},
                                            {"moving_variance", "running_var"}};
  const std::size_t leaf = path.rfind('/') + 1;
  const std::string* theirs = leaves.find(path.substr(leaf));
  std::string name = theirs != nullptr ? path.substr(0, leaf) + *theirs : path;
  std::ranges::replace(name, '/', '.');
  if (ours.rank() < 2) return {name, ours};
  std::vector<std::int64_t> dims = {ours[-1], ours[-2]};
  dims.insert(dims.end(), ours.begin(), ours.end() - 2);
  return {name, dims, true};
}

Backbone::Backbone(LayerConfig& config, const std::string& classifier, const Scaling& usual)
    : include_top_(config.take("include_top", false)),
      normalized_(config.take("normalized", false)),
      pooling_(config.take("pooling", "none")),
      gives_maps_(config.take("feature_maps", false)),
      usual_scaling_(usual),
      scaling_{config.take("mean", usual.mean), config.take("deviation", usual.deviation)},
      top_(1000, {.name = classifier}) {}

LayerConfig Backbone::config() const {
  LayerConfig all = {{"include_top", include_top_}, {"normalized", normalized_}};
  if (pooling_ != "none") all.set("pooling", pooling_);
  if (gives_maps_) all.set("feature_maps", true);
  if (scaling_ != usual_scaling_) scaling_.write_to(all);
  return all;
}

void Backbone::validate() const {
  scaling_.validate();
  std::vector<std::string> poolings = {"none", "auto", "avg", "max", "gem"};
  if (has_class_token()) poolings.emplace_back("token");
  if (std::ranges::find(poolings, pooling_) == poolings.end()) {
    fail(ErrorKind::unknown_name, "it has no pooling \"{}\".", pooling_,
         Hint("Choose from {}.", quoted_list(poolings)));
  }
  if (gives_maps_ && pools()) {
    fail("it cannot give its feature maps and be pooled too.",
         Hint("With {}, leave out {} and {}.", OptionName("feature_maps"), OptionName("pooling"),
              OptionName("include_top")));
  }
}

Tensors Backbone::call_many(const Tensors& inputs) {
  if (inputs.size() != 1) fail("it takes one input, but got {}.", quoted_list(inputs.names()));
  const Features all = features(scaled(inputs.begin()->second));
  if (gives_maps_ || inputs.contains(for_feature_maps)) return all.maps;
  if (!pools()) return {{only_output, last_of(all.maps)}};
  const Tensor rows = neck() != nullptr ? (*neck())(pooled(all)) : pooled(all);
  return {{only_output, include_top_ ? top_(rows) : rows}};
}

bool Backbone::ends_before(const std::string& timm_name) const {
  const auto is_in = [&](const Layer& layer) {
    return timm_name.starts_with(state_of(layer).name + ".");
  };
  return (!include_top_ && is_in(top_)) || (!feeds_classifier() && is_in(*neck()));
}

void Backbone::require_side(const Tensor& images, std::int64_t least) {
  const Shape& shape = images.shape();
  if (std::min(shape[1], shape[2]) >= least) return;
  fail("it needs images of at least {0}x{0} pixels, but got {1}x{2}.", least, shape[1], shape[2],
       Hint("Resize them to that or more."));
}

Tensor Backbone::scaled(const Tensor& images) const {
  if (images.rank() != 4 || (images.shape()[3] != 1 && images.shape()[3] != 3)) {
    fail("it needs images as [batch, height, width, 1 or 3], but got {}.", graph::describe(images));
  }
  if (normalized_) {
    graph::require_dtype("a backbone with .normalized", images, {f32});
    return broadcast_to(images, images.shape().with(3, 3));
  }
  const Tensor mean = 255 * per_channel(scaling_.mean);
  const Tensor deviation = 255 * per_channel(scaling_.deviation);
  return (cast(images, f32) - mean) * (1 / deviation);
}

Tensor Backbone::pooled(const Features& features) const {
  const Tensor map = last_of(features.maps);
  if (pooling_ == "max") return max(map, {1, 2});
  if (pooling_ == "gem") return gem_(map);
  return pooling_ != "avg" && has_class_token() ? features.class_token : mean(map, {1, 2});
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
  return {maps[as_backbone(backbone)->fine_map().name], last_of(maps)};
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
