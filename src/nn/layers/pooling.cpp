#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/require.hpp"

namespace lockstep {
namespace {

template <auto pool>
class PoolModule : public SavableModule {
 public:
  PoolModule(Extent window, const Pool2DOptions& options)
      : window_(window), options_{options.stride, options.padding} {}
  explicit PoolModule(LayerConfig& config) : window_(config.take<Extent>("window", 2)) {
    options_.stride = config.take("stride", options_.stride);
    options_.padding = config.take("padding", options_.padding);
  }

  [[nodiscard]] LayerConfig config() const override {
    return {{"window", window_}, {"stride", options_.stride}, {"padding", options_.padding}};
  }

  Tensor call(const Tensor& x) override { return pool(cast(x, f32), window_, options_); }

 private:
  Extent window_;
  PoolOptions options_;
};

struct MaxPoolModule : PoolModule<max_pool2d> {
  using PoolModule::PoolModule;
};

struct AveragePoolModule : PoolModule<average_pool2d> {
  using PoolModule::PoolModule;
};

struct GlobalAveragePoolModule : SavableModule {
  Tensor call(const Tensor& x) override { return mean(float_images(x), {1, 2}); }
};

struct GlobalMaxPoolModule : SavableModule {
  Tensor call(const Tensor& x) override { return max(float_images(x), {1, 2}); }
};

class GeMModule : public SavableModule {
 public:
  explicit GeMModule(GeMOptions options) : options_(std::move(options)) {}
  explicit GeMModule(LayerConfig& config) {
    options_.p = config.take("p", options_.p);
    options_.epsilon = config.take("epsilon", options_.epsilon);
  }

  [[nodiscard]] LayerConfig config() const override {
    return {{"p", options_.p}, {"epsilon", options_.epsilon}};
  }

  void validate() const override {
    require_positive("its p", options_.p);
    if (options_.p <= least_p) fail("its p must be above {}, but is {}.", least_p, options_.p);
    require_positive("its epsilon", options_.epsilon);
  }

  /// Taken as written, x^p overflows, and a channel of zeros underflows to a mean of 0, where the
  /// root has an infinite slope. Relative to the channel's peak, the mean lies from 1 / n to 1. The
  /// result does not depend on that scale, so no gradient needs to pass through it.
  Tensor call(const Tensor& input) override {
    const Tensor x = maximum(float_images(input), options_.epsilon);
    const Tensor p = maximum(weight("p", {}, filled_with(static_cast<float>(options_.p))), least_p);
    const Tensor peak = stop_gradient(max(x, {1, 2}, keep_dims));
    const Tensor powers = exp(p * (log(x) - log(peak)));
    return reshape(peak, {x.shape()[0], -1}) * exp(log(mean(powers, {1, 2})) / p);
  }

 private:
  /// Training cannot take the exponent to 0, which has no root.
  static constexpr double least_p = 0.1;

  GeMOptions options_;
};

const bool registered = register_built_in<MaxPoolModule>("max_pool2d") &&
                        register_built_in<AveragePoolModule>("average_pool2d") &&
                        register_built_in<GlobalAveragePoolModule>("global_average_pool2d") &&
                        register_built_in<GlobalMaxPoolModule>("global_max_pool2d") &&
                        register_built_in<GeMModule>("gem");

}  // namespace

MaxPool2D::MaxPool2D(Extent window, const Pool2DOptions& options, Location where)
    : Layer(MaxPoolModule(window, options), options.name, where) {}

AveragePool2D::AveragePool2D(Extent window, const Pool2DOptions& options, Location where)
    : Layer(AveragePoolModule(window, options), options.name, where) {}

GlobalAveragePool2D::GlobalAveragePool2D(const LayerOptions& options, Location where)
    : Layer(GlobalAveragePoolModule(), options.name, where) {}

GlobalMaxPool2D::GlobalMaxPool2D(const LayerOptions& options, Location where)
    : Layer(GlobalMaxPoolModule(), options.name, where) {}

GeM::GeM(const GeMOptions& options, Location where)
    : Layer(GeMModule(options), options.name, where) {}

}  // namespace lockstep
