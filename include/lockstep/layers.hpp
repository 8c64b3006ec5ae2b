#pragma once

#include <functional>
#include <string>

#include "lockstep/activations.hpp"
#include "lockstep/layer.hpp"
#include "lockstep/window.hpp"

#pragma GCC visibility push(default)

// The built-in layers, with Keras's defaults. Those that compute take any numeric dtype and give
// `f32`. An activation is "linear", "relu", "elu", "selu", "gelu", "swish" or "silu", "sigmoid",
// "tanh", "softplus" or "softmax", in any letter case.
namespace lockstep {

/// For layers that have no other settings.
struct LayerOptions {
  /// Its part in the paths of weights. Left empty, it comes from the kind and the place: "dense_1".
  std::string name{};
};

/// For `Dense`.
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

/// For `Conv2D`. The first four are as in ConvOptions.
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

/// For `Conv2DTranspose`. The first four are as in ConvTransposeOptions.
struct Conv2DTransposeOptions {
  Extent stride = 1;
  Padding padding = valid;
  Extent dilation = 1;
  Extent output_padding = 0;
  std::string activation = "linear";
  bool use_bias = true;
  Initializer initializer = glorot_uniform();
  /// On the kernel.
  Penalty penalty{};
  std::string name{};
};

/// Each pixel adds its window of `size` to the result, and windows lie `stride` apart. The kernel
/// is `[height, width, filters, channels]`.
struct Conv2DTranspose : Layer {
  Conv2DTranspose(std::int64_t filters, Extent size, const Conv2DTransposeOptions& options = {},
                  Location where = Location::current());
};

/// For `DepthwiseConv2D` and `SeparableConv2D`.
struct DepthwiseOptions {
  Extent stride = 1;
  Padding padding = valid;
  Extent dilation = 1;
  /// The filters for each input channel.
  std::int64_t depth_multiplier = 1;
  std::string activation = "linear";
  bool use_bias = true;
  Initializer initializer = glorot_uniform();
  /// On each kernel.
  Penalty penalty{};
  std::string name{};
};

/// Convolves each channel by itself.
struct DepthwiseConv2D : Layer {
  explicit DepthwiseConv2D(Extent size, const DepthwiseOptions& options = {},
                           Location where = Location::current());
};

/// A depthwise convolution, then a 1x1 convolution to `filters` channels.
struct SeparableConv2D : Layer {
  SeparableConv2D(std::int64_t filters, Extent size, const DepthwiseOptions& options = {},
                  Location where = Location::current());
};

/// For `Embedding`.
struct EmbeddingOptions {
  Initializer initializer = uniform_within(0.05);
  Penalty penalty{};
  std::string name{};
};

/// Replaces each number from 0 to `count` - 1 by a trained vector of `width`; any other makes the
/// step fail.
struct Embedding : Layer {
  Embedding(std::int64_t count, std::int64_t width, const EmbeddingOptions& options = {},
            Location where = Location::current());
};

/// For `BatchNorm`.
struct BatchNormOptions {
  /// The share of the stored statistics that a step keeps. PyTorch's 0.1 is 0.9 here.
  double momentum = 0.99;
  /// Added to the variance.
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

/// For `LayerNorm`.
struct LayerNormOptions {
  /// Added to the variance.
  double epsilon = 1e-3;
  std::string name{};
};

/// Normalises along the last axis, each position by itself.
struct LayerNorm : Layer {
  explicit LayerNorm(const LayerNormOptions& options = {}, Location where = Location::current());
};

/// For `GroupNorm`.
struct GroupNormOptions {
  /// Added to the variance.
  double epsilon = 1e-3;
  std::string name{};
};

/// Cuts the last axis into `groups`, and normalises each group of each example over all positions:
/// (x - mean) / sqrt(variance + epsilon) * gamma + beta, with a gamma and a beta for each channel.
struct GroupNorm : Layer {
  explicit GroupNorm(std::int64_t groups = 32, const GroupNormOptions& options = {},
                     Location where = Location::current());
};

/// Standardises the last axis, by the mean and the standard deviation that each of its places has
/// in `examples`. They are saved as weights, and never trained. A constant feature is only centred.
struct Normalization : Layer {
  explicit Normalization(const Array& examples, const LayerOptions& options = {},
                         Location where = Location::current());
};

/// In training, zeroes each element with probability `rate` and scales up the rest.
struct Dropout : Layer {
  explicit Dropout(double rate, const LayerOptions& options = {},
                   Location where = Location::current());
};

/// The same for whole examples. Put it on a residual branch, before the sum.
struct StochasticDepth : Layer {
  explicit StochasticDepth(double rate, const LayerOptions& options = {},
                           Location where = Location::current());
};

/// An activation, as a layer of its own.
struct Activation : Layer {
  explicit Activation(const std::string& activation, const LayerOptions& options = {},
                      Location where = Location::current());
};

/// For `MaxPool2D` and `AveragePool2D`.
struct Pool2DOptions {
  /// 0 is the window's own size.
  Extent stride = 0;
  Padding padding = valid;
  std::string name{};
};

/// The largest value in each window, channel by channel.
struct MaxPool2D : Layer {
  explicit MaxPool2D(Extent window = 2, const Pool2DOptions& options = {},
                     Location where = Location::current());
};

/// The mean of each window, without its padding.
struct AveragePool2D : Layer {
  explicit AveragePool2D(Extent window = 2, const Pool2DOptions& options = {},
                         Location where = Location::current());
};

/// For `UpSampling2D`.
struct UpSampling2DOptions {
  /// "nearest", "bilinear" or "bicubic", as the op `resize` has them.
  std::string interpolation = "nearest";
  std::string name{};
};

/// Makes images `size` times as high and as wide.
struct UpSampling2D : Layer {
  explicit UpSampling2D(Extent size = 2, const UpSampling2DOptions& options = {},
                        Location where = Location::current());
};

/// The mean of each channel of each image.
struct GlobalAveragePool2D : Layer {
  explicit GlobalAveragePool2D(const LayerOptions& options = {},
                               Location where = Location::current());
};

/// The largest value of each channel of each image.
struct GlobalMaxPool2D : Layer {
  explicit GlobalMaxPool2D(const LayerOptions& options = {}, Location where = Location::current());
};

/// For `GeM`.
struct GeMOptions {
  /// The exponent's first value: 1 is the mean, and a large one nears the maximum.
  double p = 3;
  /// Smaller inputs count as this.
  double epsilon = 1e-6;
  std::string name{};
};

/// The generalised mean of each channel of each image, mean(x^p)^(1 / p), with `p` as a weight. It
/// and its gradients stay finite on negative, zero and huge inputs.
struct GeM : Layer {
  explicit GeM(const GeMOptions& options = {}, Location where = Location::current());
};

/// Makes each example one row.
struct Flatten : Layer {
  explicit Flatten(const LayerOptions& options = {}, Location where = Location::current());
};

/// Gives each example another shape. One size may be -1, for whatever is left.
struct Reshape : Layer {
  explicit Reshape(const Shape& shape, const LayerOptions& options = {},
                   Location where = Location::current());
};

/// The sum of a list of inputs.
struct Add : Layer {
  explicit Add(const LayerOptions& options = {}, Location where = Location::current());
};

/// The product of a list of inputs, element by element.
struct Multiply : Layer {
  explicit Multiply(const LayerOptions& options = {}, Location where = Location::current());
};

/// For `Concatenate`.
struct ConcatenateOptions {
  /// The batch is axis 0, and cannot be chosen.
  int axis = -1;
  std::string name{};
};

/// Joins a list of inputs along one axis.
struct Concatenate : Layer {
  explicit Concatenate(const ConcatenateOptions& options = {},
                       Location where = Location::current());
};

/// Your own function of a whole batch, as a layer. Like any module of your own, `load` cannot make
/// it again, but `load_weights` works.
struct Lambda : Layer {
  explicit Lambda(std::function<Tensor(const Tensor&)> function, const LayerOptions& options = {},
                  Location where = Location::current());
};

/// For `Rescaling`.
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

#pragma GCC visibility pop
