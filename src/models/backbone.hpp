#pragma once

#include "lockstep/layers.hpp"
#include "lockstep/models.hpp"
#include "nn/built_in.hpp"

// What the networks that carry timm's weights have in common. Their layers are named so that a
// weight's path, with dots for slashes, is its name in timm.
namespace lockstep::models {

/// How a network's weights want pixels: by ImageNet's statistics, or from -1 to 1.
enum class Scaling : std::uint8_t { imagenet, symmetric };

/// The pixels from one cell of `FeatureMaps::fine` to the next.
constexpr std::int64_t fine_stride = 16;

struct FeatureMaps {
  /// The last map before the image is halved for the fifth time: a ResNet's conv4.
  Tensor fine;
  Tensor last;
};

class Pretrained;

class Backbone : public SavableModule {
 public:
  /// `classifier` is timm's name for the layer that `include_top` adds.
  Backbone(LayerConfig& config, const std::string& classifier);

  [[nodiscard]] LayerConfig config() const override;
  Tensor call(const Tensor& images) final;
  Tensors call_many(const Tensors& inputs) final;

  /// Takes on what these weights need of the network. It runs before the first call.
  virtual void adapt_to(const Pretrained& /*weights*/) {}
  [[nodiscard]] virtual std::string timm_architecture() const { return kind(); }
  [[nodiscard]] const std::string& classifier() const { return state_of(top_).name; }
  /// The pixel, on either axis, that the first cell of the fine map is centred on. It holds for
  /// images whose sides are multiples of `fine_stride`.
  [[nodiscard]] virtual int first_fine_center() const { return 0; }

 protected:
  [[nodiscard]] bool normalized() const { return normalized_; }

 private:
  [[nodiscard]] virtual Scaling scaling() const { return Scaling::imagenet; }
  /// From three scaled channels.
  virtual FeatureMaps features(const Tensor& images) = 0;
  [[nodiscard]] Tensor scaled(const Tensor& images) const;

  bool include_top_;
  bool normalized_;
  Dense top_;
};

/// Null for any other layer.
const Backbone* as_backbone(const Layer& layer);

/// Calls a layer for other than its usual outputs, which `Model::summary` goes on showing.
Tensors call_aside(const Layer& layer, const Tensors& inputs, Mode mode);

/// Inside a step: calls a backbone for both its maps.
FeatureMaps feature_maps(const Layer& backbone, const Tensor& images);

/// Calls the blocks in turn. The first `fine_blocks` of them lead up to the fine map.
FeatureMaps through_blocks(const std::vector<Layer>& blocks, std::size_t fine_blocks, Tensor x);

/// Uniform with variance 2 / `fan`. timm counts a convolution's outputs, and not its inputs.
Initializer he_for_fan(std::int64_t fan);

/// BatchNorm with PyTorch's momentum and running variance.
BatchNorm torch_batch_norm(const std::string& name, const Initializer& gamma = ones(),
                           double epsilon = 1e-5);

/// A convolution and its BatchNorm.
struct ConvNorm {
  Tensor operator()(const Tensor& x) const { return norm(conv(x)); }

  Layer conv;
  BatchNorm norm;
};

}  // namespace lockstep::models
