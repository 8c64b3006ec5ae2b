#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lockstep/layer.hpp"

#pragma GCC visibility push(default)

/// Ready-made networks. Each takes grey or RGB pixels from 0 to 255, as `u8` or `f32` and of any
/// size, and scales them itself.
namespace lockstep::models {

/// For the ResNets, `xception` and `backbone`.
struct BackboneOptions {
  /// A repository on huggingface.co, the path of a safetensors file in timm's layout, or "none"
  /// for random weights. Left empty or "imagenet", it is the network's usual weights. Pixels are
  /// scaled by the mean and the deviation in their config.json, or else as the usual weights want.
  std::string weights{};
  /// End in the 1000 ImageNet logits, and not in the last feature map.
  bool include_top = false;
  /// The input is floats that have been normalised already.
  bool normalized = false;
  std::string name{};
  /// End in one row for each image, as timm's classifier takes it: the last map is pooled by "avg",
  /// "max" or "gem", and goes through any layer that timm has after the pooling. "token" is a ViT's
  /// class token. "auto" is timm's own choice, which `include_top` also makes unless one is given.
  std::string pooling = "none";
  /// Give several maps by name, from the finest to the usual one: "stride2" to "stride32", or for a
  /// ViT "blocks.0" and on, and "norm". Call the layer with a named input to get them.
  bool feature_maps = false;
};

/// timm's ResNet-18, with 512 output channels. Its usual weights are timm/resnet18.a1_in1k.
Layer resnet18(const BackboneOptions& options = {}, Location where = Location::current());
/// timm's ResNet-50, with 2048 output channels. Its usual weights are timm/resnet50.a1_in1k.
Layer resnet50(const BackboneOptions& options = {}, Location where = Location::current());
/// timm's Xception, with 2048 output channels. Its usual weights are timm/legacy_xception.tf_in1k.
Layer xception(const BackboneOptions& options = {}, Location where = Location::current());

/// For the EfficientNets.
struct EfficientNetOptions {
  /// These three are as in BackboneOptions.
  std::string weights{};
  bool include_top = false;
  bool normalized = false;
  /// In training, block i of n is skipped for a share i / n of this of the examples.
  double stochastic_depth = 0.2;
  /// TensorFlow's padding and BatchNorm epsilon, as timm's tf_efficientnet has them. Weights whose
  /// config.json or file name says that they need this turn it on by themselves.
  bool tf_style = false;
  std::string name{};
  /// These two are as in BackboneOptions.
  std::string pooling = "none";
  bool feature_maps = false;
};

/// timm's EfficientNets, with from 1280 to 2560 output channels.
Layer efficientnet_b0(const EfficientNetOptions& options = {},
                      Location where = Location::current());
Layer efficientnet_b1(const EfficientNetOptions& options = {},
                      Location where = Location::current());
Layer efficientnet_b2(const EfficientNetOptions& options = {},
                      Location where = Location::current());
Layer efficientnet_b3(const EfficientNetOptions& options = {},
                      Location where = Location::current());
Layer efficientnet_b4(const EfficientNetOptions& options = {},
                      Location where = Location::current());
Layer efficientnet_b5(const EfficientNetOptions& options = {},
                      Location where = Location::current());
Layer efficientnet_b6(const EfficientNetOptions& options = {},
                      Location where = Location::current());
Layer efficientnet_b7(const EfficientNetOptions& options = {},
                      Location where = Location::current());

/// A network by timm's name for it, in any letter case: one of the above, another ResNet, or a ViT,
/// ConvNeXt, EfficientNetV2, DenseNet or MobileNetV3. "tf_efficientnet_b0" and so on are
/// `tf_style`.
Layer backbone(const std::string& name, const BackboneOptions& options = {},
               Location where = Location::current());
/// The names that `backbone` takes.
std::vector<std::string> backbone_names();
/// The one of them that a repository or a folder holds weights for, as its config.json says.
std::string backbone_name_for(const std::string& weights, Location where = Location::current());

/// Writes a backbone, or a model that holds one, as safetensors by timm's names and in PyTorch's
/// layout, and returns timm's name for the architecture. A model's only other Dense layer becomes
/// timm's classifier. Weights that timm has no place for get names that begin with "lockstep.".
std::string export_timm(const Layer& model, const std::filesystem::path& file,
                        Location where = Location::current());

/// A small network to train from scratch: convolution, BatchNorm and pooling until the image is at
/// most 8 pixels wide, then 128 features with dropout. Its first call fixes the image size.
Layer small_cnn(Location where = Location::current());

}  // namespace lockstep::models

#pragma GCC visibility pop
