#pragma once

#include "models/backbone.hpp"

// The blocks that EfficientNet, EfficientNetV2 and MobileNetV3 are made of.
namespace lockstep::models {

using ActivationFunction = Tensor (*)(const Operand&);

struct ConvShape {
  std::int64_t filters;
  std::int64_t window = 1;
  std::int64_t stride = 1;
  bool depthwise = false;
};

/// `tf_style` is TensorFlow's padding and BatchNorm epsilon.
ConvNorm mobile_conv_norm(const ConvShape& shape, const std::string& conv_name,
                          const std::string& norm_name, bool tf_style);

/// TensorFlow's padding moves a cell's centre by one cell of the input at each of four halvings.
inline FineMap mobile_fine_map(bool tf_style) {
  return {.first_center = tf_style ? 1.0 + 2 + 4 + 8 : 0};
}

/// The nearest multiple of 8, but never a tenth less than asked for.
std::int64_t round_channels(double wanted);

/// Squeeze and excitation: scales each channel by a gate that comes from all channels' means.
struct Gate {
  /// The width of its hidden layer.
  std::int64_t squeezed;
  ActivationFunction hidden;
  ActivationFunction last;
};

struct MobileBlock {
  enum class Kind : std::uint8_t {
    /// One convolution.
    plain,
    /// A convolution that widens, and a 1x1 that narrows.
    fused,
    /// A 1x1 that widens, unless `wide` equals `inputs`; a depthwise one; a 1x1 that narrows.
    inverted,
  };

  Kind kind = Kind::inverted;
  std::int64_t inputs;
  std::int64_t wide;
  std::int64_t outputs;
  std::int64_t window;
  std::int64_t stride;
  ActivationFunction activation;
  std::optional<Gate> gate{};
  /// The rate of stochastic depth. A block that keeps its input's shape has a shortcut.
  double drop_rate = 0;
  bool tf_style = false;
};

/// Named as timm names the block `number` of a stage.
StridedBlock make_mobile_block(const MobileBlock& block, std::size_t stage, std::size_t number);

}  // namespace lockstep::models
