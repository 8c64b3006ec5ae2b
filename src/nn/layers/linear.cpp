// Dense and Conv2D: a kernel, a bias and an activation.
#include <cmath>

#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"

namespace lockstep {
namespace {

template <class Options>
class LinearModule : public BuiltIn {
 public:
  explicit LinearModule(std::int64_t outputs = 1, Options options = {})
      : outputs_(outputs), options_(std::move(options)) {}

  void settings(Settings& visit) override {
    visit("outputs", outputs_);
    visit("activation", options_.activation);
    visit("use_bias", options_.use_bias);
    visit("l1", options_.penalty.l1);
    visit("l2", options_.penalty.l2);
  }

  void validate() const override {
    if (outputs_ < 1) fail("it needs at least one output, but got {}.", outputs_);
    validate_activation(options_.activation);
    if (const auto [l1, l2] = options_.penalty; l1 < 0 || l2 < 0 || !std::isfinite(l1 + l2)) {
      fail("its penalties must be finite and not negative, but are {} and {}.", l1, l2);
    }
  }

 protected:
  [[nodiscard]] Variable kernel(const Shape& shape) const {
    return weight("kernel", shape, options_.initializer, {.penalty = options_.penalty});
  }

  [[nodiscard]] Tensor finish(const Tensor& product) const {
    return activate(options_.activation,
                    options_.use_bias ? product + weight("bias", {outputs_}, zeros()) : product);
  }

  std::int64_t outputs_;
  Options options_;
};

class DenseModule : public LinearModule<DenseOptions> {
 public:
  using LinearModule::LinearModule;
  LOCKSTEP_LAYER_KIND("dense");

  Tensor call(const Tensor& x) override {
    if (x.rank() < 2) {
      fail("it needs [batch, features], but got {}.\n  Reshape a single feature to [batch, 1].",
           graph::describe(x));
    }
    const std::int64_t features = x.shape()[-1];
    if (const Variable* built = existing_weight("kernel"); built && built->shape()[0] != features) {
      fail(
          "it was built for {} input features, but got {}.\n"
          "  Use a separate Dense layer for inputs of another width.",
          built->shape()[0], graph::describe(x));
    }
    return finish(matmul(cast(x, f32), kernel({features, outputs_})));
  }
};

class Conv2DModule : public LinearModule<Conv2DOptions> {
 public:
  explicit Conv2DModule(std::int64_t filters = 1, Extent size = 1, Conv2DOptions options = {})
      : LinearModule(filters, std::move(options)), size_(size) {}
  LOCKSTEP_LAYER_KIND("conv2d");

  void settings(Settings& visit) override {
    LinearModule::settings(visit);
    visit("size", size_);
    visit("stride", options_.stride);
    visit("padding", options_.padding);
    visit("dilation", options_.dilation);
    visit("groups", options_.groups);
  }

  void validate() const override {
    LinearModule::validate();
    if (size_.height < 1 || size_.width < 1) {
      fail("its window must be positive, but is {}x{}.", size_.height, size_.width);
    }
    if (options_.groups < 1 || outputs_ % options_.groups != 0) {
      fail("it cannot cut {} filters into {} groups.", outputs_, options_.groups);
    }
  }

  Tensor call(const Tensor& x) override {
    if (x.rank() != 4) {
      fail(
          "it needs images as [batch, height, width, channels], but got {}.\n"
          "  Give a grey image a last axis of size 1.",
          graph::describe(x));
    }
    const std::int64_t groups = options_.groups;
    const std::int64_t channels = x.shape()[3];
    if (channels % groups != 0) fail("it cannot cut {} channels into {} groups.", channels, groups);
    if (const Variable* built = existing_weight("kernel");
        built && built->shape()[2] * groups != channels) {
      fail(
          "it was built for {} input channels, but got {}.\n"
          "  Use a separate Conv2D layer for inputs of another depth.",
          built->shape()[2] * groups, graph::describe(x));
    }
    return finish(conv2d(cast(x, f32),
                         kernel({size_.height, size_.width, channels / groups, outputs_}),
                         {options_.stride, options_.padding, options_.dilation, groups}));
  }

 private:
  Extent size_;
};

const bool registered = register_layer<DenseModule>() && register_layer<Conv2DModule>();

}  // namespace

Dense::Dense(std::int64_t units, const DenseOptions& options, Location where)
    : Layer(DenseModule(units, options), options.name, where) {}

Conv2D::Conv2D(std::int64_t filters, Extent size, const Conv2DOptions& options, Location where)
    : Layer(Conv2DModule(filters, size, options), options.name, where) {}

}  // namespace lockstep
