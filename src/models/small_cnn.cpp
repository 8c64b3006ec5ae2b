#include "lockstep/layers.hpp"
#include "lockstep/models.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"

namespace lockstep::models {
namespace {

class SmallCnn : public SavableModule {
 public:
  SmallCnn() = default;
  explicit SmallCnn(LayerConfig& config) : fixed_stages_(config.take("stages", 0)) {}

  [[nodiscard]] LayerConfig config() const override {
    return fixed_stages_ > 0 ? LayerConfig{{"stages", fixed_stages_}} : LayerConfig();
  }

  void validate() const override {
    if (fixed_stages_ < 0 || fixed_stages_ > 16) fail("it cannot have {} stages.", fixed_stages_);
  }

  Tensor call(const Tensor& images) override {
    Tensor x = float_images(images) * (1.0 / 255);
    if (stages_.empty()) plan_stages(std::max(x.shape()[1], x.shape()[2]));
    // ReLU and max pooling commute, and this order leaves the ReLU a quarter of the work.
    for (const auto& [conv, norm] : stages_) {
      x = relu(max_pool2d(norm(conv(x)), 2, {.padding = same}));
    }
    return dropout_(dense_(reshape(x, {x.shape()[0], -1})));
  }

 private:
  void plan_stages(std::int64_t size) {
    const auto needs_more = [&] {
      return fixed_stages_ > 0 ? std::ssize(stages_) < fixed_stages_
                               : stages_.size() < 2 || size > 8;
    };
    for (std::int64_t filters = 32; needs_more(); size = (size + 1) / 2) {
      // Keras's momentum of 0.99 would leave the statistics behind after a short run.
      stages_.emplace_back(Conv2D(filters, 3, {.padding = same, .use_bias = false}),
                           BatchNorm({.momentum = 0.9}));
      filters = std::min<std::int64_t>(2 * filters, 128);
    }
  }

  /// For weights that were trained at another size. With 0, the size decides.
  int fixed_stages_ = 0;
  std::vector<std::pair<Conv2D, BatchNorm>> stages_;
  Dense dense_{128, {.activation = "relu"}};
  Dropout dropout_{0.25};
};

const bool registered = register_built_in<SmallCnn>("small_cnn");

}  // namespace

Layer small_cnn(Location where) { return {SmallCnn(), {}, where}; }

}  // namespace lockstep::models
