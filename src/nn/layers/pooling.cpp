#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"

namespace lockstep {
namespace {

template <auto pool>
class PoolModule : public BuiltIn {
 public:
  explicit PoolModule(Extent window = 2, const Pool2DOptions& options = {})
      : window_(window), options_{options.stride, options.padding} {}

  void settings(Settings& visit) override {
    visit("window", window_);
    visit("stride", options_.stride);
    visit("padding", options_.padding);
  }

  Tensor call(const Tensor& x) override { return pool(cast(x, f32), window_, options_); }

 private:
  Extent window_;
  PoolOptions options_;
};

struct MaxPoolModule : PoolModule<max_pool2d> {
  using PoolModule::PoolModule;
  LOCKSTEP_LAYER_KIND("max_pool2d");
};

struct AveragePoolModule : PoolModule<average_pool2d> {
  using PoolModule::PoolModule;
  LOCKSTEP_LAYER_KIND("average_pool2d");
};

struct GlobalAveragePoolModule : BuiltIn {
  LOCKSTEP_LAYER_KIND("global_average_pool2d");

  Tensor call(const Tensor& x) override {
    if (x.rank() != 4) {
      fail("it needs images as [batch, height, width, channels], but got {}.", graph::describe(x));
    }
    return mean(cast(x, f32), {1, 2});
  }
};

const bool registered = register_layer<MaxPoolModule>() && register_layer<AveragePoolModule>() &&
                        register_layer<GlobalAveragePoolModule>();

}  // namespace

MaxPool2D::MaxPool2D(Extent window, const Pool2DOptions& options, Location where)
    : Layer(MaxPoolModule(window, options), options.name, where) {}

AveragePool2D::AveragePool2D(Extent window, const Pool2DOptions& options, Location where)
    : Layer(AveragePoolModule(window, options), options.name, where) {}

GlobalAveragePool2D::GlobalAveragePool2D(const LayerOptions& options, Location where)
    : Layer(GlobalAveragePoolModule(), options.name, where) {}

}  // namespace lockstep
