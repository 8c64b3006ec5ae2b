// Layers that multiply by a kernel: Dense, the convolutions and Embedding.
#include "graph/ops/rules.hpp"
#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/require.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

LayerConfig joined(std::initializer_list<LayerConfig> parts) {
  LayerConfig all;
  for (const LayerConfig& part : parts) {
    for (const auto& [name, setting] : part) all.set(name, setting);
  }
  return all;
}

LayerConfig setting(const std::string& name, const LayerSetting& value) { return {{name, value}}; }

LayerConfig penalty_config(const Penalty& penalty) {
  return {{"l1", penalty.l1}, {"l2", penalty.l2}};
}

Penalty take_penalty(LayerConfig& config) {
  return {config.take("l1", 0.0), config.take("l2", 0.0)};
}

void validate_penalty(const Penalty& penalty) {
  require_not_negative("its L1 penalty", penalty.l1);
  require_not_negative("its L2 penalty", penalty.l2);
}

void validate_outputs(std::int64_t outputs) {
  if (outputs < 1) fail("it needs at least one output, but got {}.", outputs);
}

void require_depth(const Tensor& images, std::int64_t built_for) {
  if (images.shape()[3] == built_for) return;
  fail("it was built for {} input channels, but got {}.", built_for, graph::describe(images),
       Hint("Use a separate layer for inputs of another depth."));
}

/// A kernel, a bias and an activation.
template <class Options>
class LinearModule : public SavableModule {
 public:
  explicit LinearModule(Options options) : options_(std::move(options)) {}
  explicit LinearModule(LayerConfig& config) {
    options_.activation = config.take("activation", options_.activation);
    options_.use_bias = config.take("use_bias", options_.use_bias);
    options_.penalty = take_penalty(config);
  }

  [[nodiscard]] LayerConfig config() const override {
    return joined({setting("activation", options_.activation),
                   setting("use_bias", options_.use_bias), penalty_config(options_.penalty)});
  }

  void validate() const override {
    validate_activation(options_.activation);
    validate_penalty(options_.penalty);
  }

 protected:
  [[nodiscard]] Variable kernel(const Shape& shape, const std::string& name = "kernel") const {
    return weight(name, shape, options_.initializer, {.penalty = options_.penalty});
  }

  [[nodiscard]] Tensor bias_and_activation(const Tensor& x) const {
    return activate(options_.activation,
                    options_.use_bias ? x + weight("bias", {x.shape()[-1]}, zeros()) : x);
  }

  Options options_;
};

class DenseModule : public LinearModule<DenseOptions> {
 public:
  DenseModule(std::int64_t units, DenseOptions options)
      : LinearModule(std::move(options)), outputs_(units) {}
  explicit DenseModule(LayerConfig& config)
      : LinearModule(config), outputs_(config.take<std::int64_t>("outputs")) {}

  [[nodiscard]] LayerConfig config() const override {
    return joined({setting("outputs", outputs_), LinearModule::config()});
  }

  void validate() const override {
    validate_outputs(outputs_);
    LinearModule::validate();
  }

  Tensor call(const Tensor& x) override {
    if (x.rank() < 2) {
      fail("it needs [batch, features], but got {}.", graph::describe(x),
           Hint("Reshape a single feature to [batch, 1]."));
    }
    const std::int64_t features = x.shape()[-1];
    if (const Variable* built = existing_weight("kernel"); built && built->shape()[0] != features) {
      fail("it was built for {} input features, but got {}.", built->shape()[0], graph::describe(x),
           Hint("Use a separate Dense layer for inputs of another width."));
    }
    return bias_and_activation(matmul(cast(x, f32), kernel({features, outputs_})));
  }

 private:
  std::int64_t outputs_;
};

template <class Options>
class WindowModule : public LinearModule<Options> {
 public:
  WindowModule(Extent size, Options options)
      : LinearModule<Options>(std::move(options)), size_(size) {}
  explicit WindowModule(LayerConfig& config)
      : LinearModule<Options>(config), size_(config.take<Extent>("size")) {
    options_.stride = config.take("stride", options_.stride);
    options_.padding = config.take("padding", options_.padding);
    options_.dilation = config.take("dilation", options_.dilation);
  }

  [[nodiscard]] LayerConfig config() const override {
    return joined({LinearModule<Options>::config(), setting("size", size_),
                   setting("stride", options_.stride), setting("padding", options_.padding),
                   setting("dilation", options_.dilation)});
  }

  void validate() const override {
    LinearModule<Options>::validate();
    if (size_.height < 1 || size_.width < 1) {
      fail("its window must be positive, but is {}x{}.", size_.height, size_.width);
    }
  }

 protected:
  using LinearModule<Options>::options_;

  /// `[height, width, inputs, outputs]`, where `x` has `inputs` channels in each of `groups`.
  [[nodiscard]] Variable window_kernel(const std::string& name, const Tensor& x,
                                       std::int64_t groups, std::int64_t outputs) const {
    const std::int64_t channels = x.shape()[3];
    if (channels % groups != 0) fail("it cannot cut {} channels into {} groups.", channels, groups);
    if (const Variable* built = existing_weight(name)) require_depth(x, built->shape()[2] * groups);
    return this->kernel({size_.height, size_.width, channels / groups, outputs}, name);
  }

  [[nodiscard]] Extent size() const { return size_; }

  [[nodiscard]] Tensor convolve(const Tensor& x, const Operand& kernel, std::int64_t groups) const {
    return conv2d(x, kernel, {options_.stride, options_.padding, options_.dilation, groups});
  }

 private:
  Extent size_;
};

class Conv2DModule : public WindowModule<Conv2DOptions> {
 public:
  Conv2DModule(std::int64_t filters, Extent size, Conv2DOptions options)
      : WindowModule(size, std::move(options)), filters_(filters) {}
  explicit Conv2DModule(LayerConfig& config)
      : WindowModule(config), filters_(config.take<std::int64_t>("outputs")) {
    options_.groups = config.take("groups", options_.groups);
  }

  [[nodiscard]] LayerConfig config() const override {
    return joined(
        {setting("outputs", filters_), WindowModule::config(), setting("groups", options_.groups)});
  }

  void validate() const override {
    validate_outputs(filters_);
    WindowModule::validate();
    if (options_.groups < 1 || filters_ % options_.groups != 0) {
      fail("it cannot cut {} filters into {} groups.", filters_, options_.groups);
    }
  }

  Tensor call(const Tensor& input) override {
    const Tensor x = float_images(input);
    return bias_and_activation(
        convolve(x, window_kernel("kernel", x, options_.groups, filters_), options_.groups));
  }

 private:
  std::int64_t filters_;
};

class TransposeModule : public WindowModule<Conv2DTransposeOptions> {
 public:
  TransposeModule(std::int64_t filters, Extent size, Conv2DTransposeOptions options)
      : WindowModule(size, std::move(options)), filters_(filters) {}
  explicit TransposeModule(LayerConfig& config)
      : WindowModule(config), filters_(config.take<std::int64_t>("outputs")) {
    options_.output_padding = config.take("output_padding", options_.output_padding);
  }

  [[nodiscard]] LayerConfig config() const override {
    return joined({setting("outputs", filters_), WindowModule::config(),
                   setting("output_padding", options_.output_padding)});
  }

  void validate() const override {
    validate_outputs(filters_);
    WindowModule::validate();
  }

  Tensor call(const Tensor& input) override {
    const Tensor x = float_images(input);
    if (const Variable* built = existing_weight("kernel")) require_depth(x, built->shape()[3]);
    return bias_and_activation(conv2d_transpose(
        x, kernel({size().height, size().width, filters_, x.shape()[3]}),
        {options_.stride, options_.padding, options_.dilation, options_.output_padding}));
  }

 private:
  std::int64_t filters_;
};

class DepthwiseModule : public WindowModule<DepthwiseOptions> {
 public:
  DepthwiseModule(Extent size, DepthwiseOptions options) : WindowModule(size, std::move(options)) {}
  explicit DepthwiseModule(LayerConfig& config) : WindowModule(config) {
    options_.depth_multiplier = config.take("depth_multiplier", options_.depth_multiplier);
  }

  [[nodiscard]] LayerConfig config() const override {
    return joined({WindowModule::config(), setting("depth_multiplier", options_.depth_multiplier)});
  }

  void validate() const override {
    WindowModule::validate();
    if (options_.depth_multiplier < 1) {
      fail("its depth multiplier must be 1 or more, but is {}.", options_.depth_multiplier);
    }
  }

  Tensor call(const Tensor& x) override { return bias_and_activation(depthwise(x, "kernel")); }

 protected:
  /// The kernel has Keras's shape, `[height, width, channels, multiplier]`, and so Keras's fans.
  [[nodiscard]] Tensor depthwise(const Tensor& input, const std::string& name) const {
    const Tensor x = float_images(input);
    const Variable filters = window_kernel(name, x, 1, options_.depth_multiplier);
    return convolve(x, reshape(filters, filters.shape().with(2, 1).with(3, -1)), x.shape()[3]);
  }
};

class SeparableModule : public DepthwiseModule {
 public:
  SeparableModule(std::int64_t filters, Extent size, DepthwiseOptions options)
      : DepthwiseModule(size, std::move(options)), filters_(filters) {}
  explicit SeparableModule(LayerConfig& config)
      : DepthwiseModule(config), filters_(config.take<std::int64_t>("outputs")) {}

  [[nodiscard]] LayerConfig config() const override {
    return joined({setting("outputs", filters_), DepthwiseModule::config()});
  }

  void validate() const override {
    validate_outputs(filters_);
    DepthwiseModule::validate();
  }

  Tensor call(const Tensor& input) override {
    const Tensor x = depthwise(input, "depthwise_kernel");
    return bias_and_activation(
        conv2d(x, kernel({1, 1, x.shape()[3], filters_}, "pointwise_kernel")));
  }

 private:
  std::int64_t filters_;
};

class EmbeddingModule : public SavableModule {
 public:
  EmbeddingModule(std::int64_t count, std::int64_t width, EmbeddingOptions options)
      : count_(count), width_(width), options_(std::move(options)) {}
  explicit EmbeddingModule(LayerConfig& config)
      : count_(config.take<std::int64_t>("count")),
        width_(config.take<std::int64_t>("outputs")),
        options_{.penalty = take_penalty(config)} {}

  [[nodiscard]] LayerConfig config() const override {
    return joined(
        {setting("count", count_), setting("outputs", width_), penalty_config(options_.penalty)});
  }

  void validate() const override {
    if (count_ < 1) fail("it needs at least one vector, but got {}.", count_);
    validate_outputs(width_);
    validate_penalty(options_.penalty);
  }

  Tensor call(const Tensor& x) override {
    const Tensor rows = checked_indices(
        x, count_,
        fmt::format("the number {{}} is out of range for an Embedding of {} vectors.", count_),
        Hint("Its inputs must be whole numbers from 0 to {}.", count_ - 1));
    const Variable table =
        weight("embeddings", {count_, width_}, options_.initializer, {.penalty = options_.penalty});
    return graph::take(table.read(), rows, {0, 0});
  }

 private:
  std::int64_t count_;
  std::int64_t width_;
  EmbeddingOptions options_;
};

const bool registered = register_built_in<DenseModule>("dense") &&
                        register_built_in<Conv2DModule>("conv2d") &&
                        register_built_in<TransposeModule>("conv2d_transpose") &&
                        register_built_in<DepthwiseModule>("depthwise_conv2d") &&
                        register_built_in<SeparableModule>("separable_conv2d") &&
                        register_built_in<EmbeddingModule>("embedding");

}  // namespace

Dense::Dense(std::int64_t units, const DenseOptions& options, Location where)
    : Layer(DenseModule(units, options), options.name, where) {}

Conv2D::Conv2D(std::int64_t filters, Extent size, const Conv2DOptions& options, Location where)
    : Layer(Conv2DModule(filters, size, options), options.name, where) {}

Conv2DTranspose::Conv2DTranspose(std::int64_t filters, Extent size,
                                 const Conv2DTransposeOptions& options, Location where)
    : Layer(TransposeModule(filters, size, options), options.name, where) {}

DepthwiseConv2D::DepthwiseConv2D(Extent size, const DepthwiseOptions& options, Location where)
    : Layer(DepthwiseModule(size, options), options.name, where) {}

SeparableConv2D::SeparableConv2D(std::int64_t filters, Extent size, const DepthwiseOptions& options,
                                 Location where)
    : Layer(SeparableModule(filters, size, options), options.name, where) {}

Embedding::Embedding(std::int64_t count, std::int64_t width, const EmbeddingOptions& options,
                     Location where)
    : Layer(EmbeddingModule(count, width, options), options.name, where) {}

}  // namespace lockstep
