#pragma once

#include "lockstep/layers.hpp"
#include "lockstep/models.hpp"

// What backbones that carry timm's weights have in common. Their layers are named so that a
// weight's path, with dots for slashes, is its name in timm.
namespace lockstep::models {

/// BatchNorm with PyTorch's momentum, epsilon and running variance.
BatchNorm torch_batch_norm(const std::string& name, const Initializer& gamma = ones());

/// Grey or RGB images as three channels, scaled by ImageNet's statistics unless `normalized`.
Tensor imagenet_input(const Tensor& images, bool normalized);

/// Makes a backbone's weights, and fills them from where the options say. `classifier` is the name
/// of the layer that `include_top` adds.
void load_pretrained(const Layer& backbone, const BackboneOptions& options,
                     const std::string& usual_weights, const std::string& classifier);

}  // namespace lockstep::models
