// DenseNet (Huang et al. 2016, arXiv:1608.06993) as timm builds it.
#include <array>

#include "lockstep/ops.hpp"
#include "models/backbone.hpp"

namespace lockstep::models {
namespace {

/// The channels that each layer adds.
constexpr std::int64_t growth = 32;

/// The layers in each of the four blocks.
std::array<int, 4> layers_of(std::int64_t depth) {
  if (depth == 121) return {6, 12, 24, 16};
  if (depth == 169) return {6, 12, 32, 32};
  if (depth == 201) return {6, 12, 48, 32};
  fail("there is no DenseNet-{}.", depth);
}

Conv2D convolution(std::int64_t filters, std::int64_t size, const std::string& name,
                   std::int64_t stride = 1) {
  return {filters,
          size,
          {.stride = stride,
           .padding = size / 2,
           .use_bias = false,
           .initializer = he_uniform(),
           .name = name}};
}

/// Works out new channels from all earlier ones, and appends them.
class DenseLayer : public Module {
 public:
  Tensor call(const Tensor& x) override {
    const Tensor narrow = first_conv_(relu(first_norm_(x)));
    return concatenate({x, second_conv_(relu(second_norm_(narrow)))}, 3);
  }

 private:
  BatchNorm first_norm_ = torch_batch_norm("norm1");
  Conv2D first_conv_ = convolution(4 * growth, 1, "conv1");
  BatchNorm second_norm_ = torch_batch_norm("norm2");
  Conv2D second_conv_ = convolution(growth, 3, "conv2");
};

/// Halves the image, and narrows the channels.
class Transition : public Module {
 public:
  explicit Transition(std::int64_t outputs) : conv_(convolution(outputs, 1, "conv")) {}

  // timm pools last. A 1x1 convolution commutes with a mean, and this order leaves it a quarter of
  // the work.
  Tensor call(const Tensor& x) override { return conv_(average_pool2d(relu(norm_(x)), 2)); }

 private:
  BatchNorm norm_ = torch_batch_norm("norm");
  Conv2D conv_;
};

class DenseNet : public Backbone {
 public:
  explicit DenseNet(LayerConfig& config)
      : Backbone(config, "classifier"), depth_(config.take<std::int64_t>("depth")) {
    std::int64_t channels = 2 * growth;
    int block = 0;
    for (const int layers : layers_of(depth_)) {
      if (block > 0) {
        channels /= 2;
        const std::string name = fmt::format("features.transition{}", block);
        blocks_.push_back({Layer(Transition(channels), name), 2});
      }
      ++block;
      for (int i = 1; i <= layers; ++i, channels += growth) {
        const std::string name = fmt::format("features.denseblock{}.denselayer{}", block, i);
        blocks_.push_back({Layer(DenseLayer(), name)});
      }
    }
  }

  [[nodiscard]] LayerConfig config() const override {
    LayerConfig all = Backbone::config();
    all.set("depth", depth_);
    return all;
  }

  [[nodiscard]] std::string timm_architecture() const override {
    return fmt::format("densenet{}", depth_);
  }
  /// Each of two transitions moves the centre by half a cell of its input.
  [[nodiscard]] FineMap fine_map() const override { return {.first_center = 2 + 4}; }

 private:
  Features features(const Tensor& images) override {
    // The stem rounds its two halvings up, and the three transitions round theirs down.
    require_side(images, 4 * 8 - 3);
    Pyramid pyramid;
    pyramid.add(relu(stem_(images)), 2);
    pyramid.add(max_pool2d(pyramid.last(), 3, {.stride = 2, .padding = 1}), 2);
    pyramid.add(blocks_);
    pyramid.add(relu(last_norm_(pyramid.last())));
    return {pyramid.maps()};
  }

  std::int64_t depth_;
  ConvNorm stem_{convolution(2 * growth, 7, "features.conv0", 2),
                 torch_batch_norm("features.norm0")};
  std::vector<StridedBlock> blocks_;
  BatchNorm last_norm_ = torch_batch_norm("features.norm5");
};

const bool registered = register_built_in<DenseNet>("densenet");

}  // namespace
}  // namespace lockstep::models
