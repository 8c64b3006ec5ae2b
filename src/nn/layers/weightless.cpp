// Flatten, Reshape, Lambda and Rescaling.
#include <cmath>

#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"

namespace lockstep {
namespace {

struct FlattenModule : SavableModule {
  Tensor call(const Tensor& x) override { return reshape(x, {x.shape()[0], -1}); }
};

class ReshapeModule : public SavableModule {
 public:
  explicit ReshapeModule(Shape shape) : shape_(std::move(shape)) {}
  explicit ReshapeModule(LayerConfig& config) : shape_(config.take<Shape>("shape")) {}
  [[nodiscard]] LayerConfig config() const override { return {{"shape", shape_}}; }
  Tensor call(const Tensor& x) override { return reshape(x, shape_.batched(x.shape()[0])); }

 private:
  Shape shape_;
};

class LambdaModule : public Module {
 public:
  explicit LambdaModule(std::function<Tensor(const Tensor&)> function)
      : function_(std::move(function)) {}

  Tensor call(const Tensor& x) override {
    if (!function_) fail("it was given no function.");
    return function_(x);
  }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

class RescalingModule : public SavableModule {
 public:
  RescalingModule(double scale, double offset) : scale_(scale), offset_(offset) {}
  explicit RescalingModule(LayerConfig& config)
      : scale_(config.take<double>("scale")),
        offset_(config.take("offset", RescalingOptions().offset)) {}

  [[nodiscard]] LayerConfig config() const override {
    return {{"scale", scale_}, {"offset", offset_}};
  }

  void validate() const override {
    if (!std::isfinite(scale_) || !std::isfinite(offset_)) {
      fail("its scale and offset must be finite, but are {} and {}.", scale_, offset_);
    }
  }

  Tensor call(const Tensor& x) override { return cast(x, f32) * scale_ + offset_; }

 private:
  double scale_;
  double offset_;
};

const bool registered = register_built_in<FlattenModule>("flatten") &&
                        register_built_in<ReshapeModule>("reshape") &&
                        register_built_in<RescalingModule>("rescaling");

}  // namespace

Flatten::Flatten(const LayerOptions& options, Location where)
    : Layer(FlattenModule(), options.name, where) {}

Reshape::Reshape(const Shape& shape, const LayerOptions& options, Location where)
    : Layer(ReshapeModule(shape), options.name, where) {}

Lambda::Lambda(std::function<Tensor(const Tensor&)> function, const LayerOptions& options,
               Location where)
    : Layer(LambdaModule(std::move(function)), options.name, where) {}

Rescaling::Rescaling(double scale, const RescalingOptions& options, Location where)
    : Layer(RescalingModule(scale, options.offset), options.name, where) {}

}  // namespace lockstep
