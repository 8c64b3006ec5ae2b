#pragma once

#include <string>

#include "lockstep/layer.hpp"
#include "lockstep/window.hpp"

// The built-in layers, with Keras's defaults. Those that compute take any numeric dtype and give
// `f32`. An activation is "linear", "relu", "swish", "sigmoid", "tanh" or "softmax".
namespace lockstep {

struct LayerOptions {
  std::string name{};
};

struct DenseOptions {
  std::string activation = "linear";
  bool use_bias = true;
  Initializer initializer = glorot_uniform();
  /// On the kernel.
  Penalty penalty{};
  std::string name{};
};

/// x @ kernel + bias, on the last axis.
struct Dense : Layer {
  explicit Dense(std::int64_t units, const DenseOptions& options = {},
                 Location where = Location::current());
};

struct Conv2DOptions {
  Extent stride = 1;
  Padding padding = valid;
  Extent dilation = 1;
  std::int64_t groups = 1;
  std::string activation = "linear";
  bool use_bias = true;
  Initializer initializer = glorot_uniform();
  /// On the kernel.
  Penalty penalty{};
  std::string name{};
};

/// A convolution of NHWC images.
struct Conv2D : Layer {
  Conv2D(std::int64_t filters, Extent size, const Conv2DOptions& options = {},
         Location where = Location::current());
};

struct BatchNormOptions {
  /// The share of the stored statistics that a step keeps. PyTorch's 0.1 is 0.9 here.
  double momentum = 0.99;
  double epsilon = 1e-3;
  /// Store the variance times n / (n - 1), as PyTorch does.
  bool unbiased = false;
  Initializer gamma_initializer = ones();
  std::string name{};
};

/// Normalises the last axis: by the whole global batch in training, else by stored statistics.
struct BatchNorm : Layer {
  explicit BatchNorm(const BatchNormOptions& options = {}, Location where = Location::current());
};

/// In training, zeroes each element with probability `rate` and scales up the rest.
struct Dropout : Layer {
  explicit Dropout(double rate, const LayerOptions& options = {},
                   Location where = Location::current());
};

struct Activation : Layer {
  explicit Activation(const std::string& activation, const LayerOptions& options = {},
                      Location where = Location::current());
};

struct Pool2DOptions {
  /// 0 is the window's own size.
  Extent stride = 0;
  Padding padding = valid;
  std::string name{};
};

struct MaxPool2D : Layer {
  explicit MaxPool2D(Extent window = 2, const Pool2DOptions& options = {},
                     Location where = Location::current());
};

struct AveragePool2D : Layer {
  explicit AveragePool2D(Extent window = 2, const Pool2DOptions& options = {},
                         Location where = Location::current());
};

/// The mean of each channel of each image.
struct GlobalAveragePool2D : Layer {
  explicit GlobalAveragePool2D(const LayerOptions& options = {},
                               Location where = Location::current());
};

/// Makes each example one row.
struct Flatten : Layer {
  explicit Flatten(const LayerOptions& options = {}, Location where = Location::current());
};

/// The sum of a list of inputs.
struct Add : Layer {
  explicit Add(const LayerOptions& options = {}, Location where = Location::current());
};

struct RescalingOptions {
  double offset = 0;
  std::string name{};
};

/// x * scale + offset.
struct Rescaling : Layer {
  explicit Rescaling(double scale, const RescalingOptions& options = {},
                     Location where = Location::current());
};

}  // namespace lockstep
