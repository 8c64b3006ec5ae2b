// Flatten, Reshape, Lambda and Rescaling.
#include <cmath>

#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"

namespace lockstep {
namespace {

struct FlattenModule : BuiltIn {
  LOCKSTEP_LAYER_KIND("flatten");
  Tensor call(const Tensor& x) override { return reshape(x, {x.shape()[0], -1}); }
};

class ReshapeModule : public BuiltIn {
 public:
  explicit ReshapeModule(Shape shape = {}) : shape_(std::move(shape)) {}
  LOCKSTEP_LAYER_KIND("reshape");
  void settings(Settings& visit) override { visit("shape", shape_); }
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

class RescalingModule : public BuiltIn {
 public:
  explicit RescalingModule(double scale = 1, double offset = 0) : scale_(scale), offset_(offset) {}
  LOCKSTEP_LAYER_KIND("rescaling");

  void settings(Settings& visit) override {
    visit("scale", scale_);
    visit("offset", offset_);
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

const bool registered = register_layer<FlattenModule>() && register_layer<ReshapeModule>() &&
                        register_layer<RescalingModule>();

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
