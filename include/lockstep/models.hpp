#pragma once

#include <string>

#include "lockstep/layer.hpp"

/// Ready-made networks. Each takes grey or RGB pixels from 0 to 255, as `u8` or `f32` and of any
/// size, and scales them itself.
namespace lockstep::models {

struct BackboneOptions {
  /// A repository on huggingface.co, the path of a safetensors file in timm's layout, or "none"
  /// for random weights. Left empty, it is the network's usual ImageNet weights.
  std::string weights{};
  /// End in the 1000 ImageNet logits, and not in the last feature map.
  bool include_top = false;
  /// The input is floats that have been normalised already.
  bool normalized = false;
  std::string name{};
};

/// timm's ResNet-18, with 512 output channels. Its usual weights are timm/resnet18.a1_in1k.
Layer resnet18(const BackboneOptions& options = {}, Location where = Location::current());
/// timm's ResNet-50, with 2048 output channels. Its usual weights are timm/resnet50.a1_in1k.
Layer resnet50(const BackboneOptions& options = {}, Location where = Location::current());

/// A small network to train from scratch: convolution, BatchNorm and pooling until the image is at
/// most 8 pixels wide, then 128 features with dropout. Its first call fixes the image size.
Layer small_cnn(Location where = Location::current());

}  // namespace lockstep::models
