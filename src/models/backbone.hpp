#pragma once

#include "lockstep/layers.hpp"
#include "lockstep/models.hpp"
#include "nn/built_in.hpp"

// What the networks that carry timm's weights have in common. Their layers are named so that a
// weight's path, with dots for slashes, is its name in timm.
namespace lockstep::models {

/// How a network's weights want pixels: by ImageNet's statistics, or from -1 to 1.
enum class Scaling : std::uint8_t { imagenet, symmetric };

class Backbone : public BuiltIn {
 public:
  /// `classifier` is timm's name for the layer that `include_top` adds.
  Backbone(bool include_top, bool normalized, const std::string& classifier);

  void settings(Settings& visit) override;
  Tensor call(const Tensor& images) final;

  [[nodiscard]] virtual std::string timm_architecture() const { return std::string(kind()); }
  [[nodiscard]] const std::string& classifier() const { return top_.state().name; }

 private:
  [[nodiscard]] virtual Scaling scaling() const { return Scaling::imagenet; }
  /// The last feature map, from three scaled channels.
  virtual Tensor features(const Tensor& images) = 0;
  [[nodiscard]] Tensor scaled(const Tensor& images) const;

  bool include_top_;
  bool normalized_;
  Dense top_;
};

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
