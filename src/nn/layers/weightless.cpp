// Dropout, Flatten, Add and Rescaling.
#include <cmath>

#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"

namespace lockstep {
namespace {

class DropoutModule : public BuiltIn {
 public:
  explicit DropoutModule(double rate = 0) : rate_(rate) {}
  LOCKSTEP_LAYER_KIND("dropout");
  void settings(Settings& visit) override { visit("rate", rate_); }

  void validate() const override {
    if (const bool in_range = rate_ >= 0 && rate_ < 1; !in_range)
      fail("its rate must be at least 0 and below 1, but is {}.", rate_);
  }

  Tensor call(const Tensor& input) override {
    Tensor x = cast(input, f32);
    if (!training() || rate_ == 0) return x;
    return select(random_uniform(random_key(), x.shape()) >= rate_, x * (1 / (1 - rate_)), 0);
  }

 private:
  double rate_;
};

struct FlattenModule : BuiltIn {
  LOCKSTEP_LAYER_KIND("flatten");
  Tensor call(const Tensor& x) override { return reshape(x, {x.shape()[0], -1}); }
};

struct AddModule : BuiltIn {
  LOCKSTEP_LAYER_KIND("add");

  Tensors call_many(const Tensors& inputs) override {
    if (inputs.size() < 2) fail("it needs a list of two or more inputs: ls::Add()({{a, b}}).");
    Tensor total;
    for (const auto& [name, x] : inputs) {
      // With unequal ranks, broadcasting would line the batch axis up with another.
      if (total.defined() && total.rank() != x.rank()) {
        fail("it cannot add {} and {}.", graph::describe(total), graph::describe(x));
      }
      total = total.defined() ? total + cast(x, f32) : cast(x, f32);
    }
    return {{only_output, total}};
  }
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

const bool registered = register_layer<DropoutModule>() && register_layer<FlattenModule>() &&
                        register_layer<AddModule>() && register_layer<RescalingModule>();

}  // namespace

Dropout::Dropout(double rate, const LayerOptions& options, Location where)
    : Layer(DropoutModule(rate), options.name, where) {}

Flatten::Flatten(const LayerOptions& options, Location where)
    : Layer(FlattenModule(), options.name, where) {}

Add::Add(const LayerOptions& options, Location where) : Layer(AddModule(), options.name, where) {}

Rescaling::Rescaling(double scale, const RescalingOptions& options, Location where)
    : Layer(RescalingModule(scale, options.offset), options.name, where) {}

}  // namespace lockstep
