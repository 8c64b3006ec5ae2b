// ResNet (He et al. 2015, arXiv:1512.03385) as timm builds it: a bottleneck strides in its 3x3.
#include <array>

#include "lockstep/ops.hpp"
#include "models/backbone.hpp"

namespace lockstep::models {
namespace {

ConvNorm conv_norm(std::int64_t filters, std::int64_t size, std::int64_t stride,
                   const std::string& conv_name, const std::string& norm_name,
                   const Initializer& gamma = ones()) {
  return {Conv2D(filters, size,
                 {.stride = stride,
                  .padding = size / 2,
                  .use_bias = false,
                  .initializer = he_uniform(),
                  .name = conv_name}),
          torch_batch_norm(norm_name, gamma)};
}

class Block : public Module {
 public:
  Block(bool bottleneck, std::int64_t inputs, std::int64_t width, std::int64_t stride) {
    const std::int64_t outputs = bottleneck ? 4 * width : width;
    // With its last gamma at 0 a block starts as the identity, which trains better from scratch.
    if (bottleneck) {
      path_ = {conv_norm(width, 1, 1, "conv1", "bn1"), conv_norm(width, 3, stride, "conv2", "bn2"),
               conv_norm(outputs, 1, 1, "conv3", "bn3", zeros())};
    } else {
      path_ = {conv_norm(width, 3, stride, "conv1", "bn1"),
               conv_norm(outputs, 3, 1, "conv2", "bn2", zeros())};
    }
    if (stride != 1 || inputs != outputs) {
      shortcut_ = conv_norm(outputs, 1, stride, "downsample.0", "downsample.1");
    }
  }

  Tensor call(const Tensor& x) override {
    Tensor y = path_.front()(x);
    for (std::size_t i = 1; i < path_.size(); ++i) y = path_[i](relu(y));
    return relu(y + (shortcut_ ? (*shortcut_)(x) : x));
  }

 private:
  std::vector<ConvNorm> path_;
  std::optional<ConvNorm> shortcut_;
};

class ResNet : public Backbone {
 public:
  ResNet(bool bottleneck, const std::array<int, 4>& depths, LayerConfig& config)
      : Backbone(config, "fc") {
    std::int64_t inputs = 64;
    for (int stage = 0; stage < 4; ++stage) {
      const std::int64_t width = std::int64_t{64} << stage;
      for (int block = 0; block < depths[stage]; ++block) {
        const std::int64_t stride = stage > 0 && block == 0 ? 2 : 1;
        const std::string name = fmt::format("layer{}.{}", stage + 1, block);
        blocks_.push_back({Layer(Block(bottleneck, inputs, width, stride), name), stride});
        inputs = bottleneck ? 4 * width : width;
      }
    }
  }

 private:
  Features features(const Tensor& images) override {
    Pyramid pyramid;
    pyramid.add(relu(stem_(images)), 2);
    pyramid.add(max_pool2d(pyramid.last(), 3, {.stride = 2, .padding = 1}), 2);
    pyramid.add(blocks_);
    return {pyramid.maps()};
  }

  ConvNorm stem_ = conv_norm(64, 7, 2, "conv1", "bn1");
  std::vector<StridedBlock> blocks_;
};

struct ResNet18 : ResNet {
  explicit ResNet18(LayerConfig& config) : ResNet(false, {2, 2, 2, 2}, config) {}
};

struct ResNet34 : ResNet {
  explicit ResNet34(LayerConfig& config) : ResNet(false, {3, 4, 6, 3}, config) {}
};

struct ResNet50 : ResNet {
  explicit ResNet50(LayerConfig& config) : ResNet(true, {3, 4, 6, 3}, config) {}
};

struct ResNet101 : ResNet {
  explicit ResNet101(LayerConfig& config) : ResNet(true, {3, 4, 23, 3}, config) {}
};

const bool registered =
    register_built_in<ResNet18>("resnet18") && register_built_in<ResNet34>("resnet34") &&
    register_built_in<ResNet50>("resnet50") && register_built_in<ResNet101>("resnet101");

}  // namespace

Layer resnet18(const BackboneOptions& options, Location where) {
  return backbone("resnet18", options, where);
}

Layer resnet50(const BackboneOptions& options, Location where) {
  return backbone("resnet50", options, where);
}

}  // namespace lockstep::models
