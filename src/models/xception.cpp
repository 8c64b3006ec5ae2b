// Xception (Chollet 2016, arXiv:1610.02357) as timm builds it, with padding on all sides.
#include "lockstep/ops.hpp"
#include "models/backbone.hpp"

namespace lockstep::models {
namespace {

Conv2D convolution(std::int64_t filters, std::int64_t size, std::int64_t stride,
                   const std::string& name) {
  return {filters,
          size,
          {.stride = stride,
           .use_bias = false,
           .initializer = he_for_fan(size * size * filters),
           .name = name}};
}

class Separable : public Module {
 public:
  Separable(std::int64_t inputs, std::int64_t outputs)
      : depthwise_(inputs, 3,
                   {.padding = 1,
                    .groups = inputs,
                    .use_bias = false,
                    .initializer = he_for_fan(9 * inputs),
                    .name = "conv1"}),
        pointwise_(convolution(outputs, 1, 1, "pointwise")) {}

  Tensor call(const Tensor& x) override { return pointwise_(depthwise_(x)); }

 private:
  Conv2D depthwise_;
  Conv2D pointwise_;
};

/// Separable convolutions through the given widths, beside a shortcut. A block that widens also
/// halves the image.
class Block : public Module {
 public:
  Block(const std::vector<std::int64_t>& widths, bool begins_with_relu)
      : begins_with_relu_(begins_with_relu) {
    // timm numbers a block's steps, its ReLUs included.
    int number = begins_with_relu ? 1 : 0;
    for (std::size_t i = 1; i < widths.size(); ++i, number += 3) {
      path_.push_back({Layer(Separable(widths[i - 1], widths[i]), fmt::format("rep.{}", number)),
                       torch_batch_norm(fmt::format("rep.{}", number + 1))});
    }
    if (widths.back() != widths.front()) {
      shortcut_ = ConvNorm{convolution(widths.back(), 1, 2, "skip"), torch_batch_norm("skipbn")};
    }
  }

  Tensor call(const Tensor& x) override {
    Tensor y = path_.front()(begins_with_relu_ ? relu(x) : x);
    for (std::size_t i = 1; i < path_.size(); ++i) y = path_[i](relu(y));
    if (!shortcut_) return y + x;
    y = max_pool2d(y, 3, {.stride = 2, .padding = 1});
    return y + (*shortcut_)(x);
  }

 private:
  bool begins_with_relu_;
  std::vector<ConvNorm> path_;
  std::optional<ConvNorm> shortcut_;
};

class Xception : public Backbone {
 public:
  explicit Xception(LayerConfig& config) : Backbone(config, "fc", Scaling::symmetric()) {
    std::vector<std::vector<std::int64_t>> plan = {
        {64, 128, 128}, {128, 256, 256}, {256, 728, 728}};
    plan.insert(plan.end(), 8, {728, 728, 728, 728});
    plan.push_back({728, 728, 1024});
    for (std::size_t i = 0; i < plan.size(); ++i) {
      blocks_.push_back({Layer(Block(plan[i], i > 0), fmt::format("block{}", i + 1)),
                         plan[i].back() != plan[i].front() ? 2 : 1});
    }
  }

  [[nodiscard]] std::string timm_architecture() const override { return "legacy_xception"; }
  /// Its first two convolutions have no padding.
  [[nodiscard]] FineMap fine_map() const override { return {.first_center = 3}; }

 private:
  Features features(const Tensor& images) override {
    Tensor x = images;
    for (const ConvNorm& step : entry_) x = relu(step(x));
    Pyramid pyramid;
    pyramid.add(x, 2);
    pyramid.add(blocks_);
    for (const ConvNorm& step : exit_) pyramid.add(relu(step(pyramid.last())));
    return {pyramid.maps()};
  }

  std::vector<ConvNorm> entry_ = {{convolution(32, 3, 2, "conv1"), torch_batch_norm("bn1")},
                                  {convolution(64, 3, 1, "conv2"), torch_batch_norm("bn2")}};
  std::vector<StridedBlock> blocks_;
  std::vector<ConvNorm> exit_ = {{Layer(Separable(1024, 1536), "conv3"), torch_batch_norm("bn3")},
                                 {Layer(Separable(1536, 2048), "conv4"), torch_batch_norm("bn4")}};
};

const bool registered = register_built_in<Xception>("xception");

}  // namespace

Layer xception(const BackboneOptions& options, Location where) {
  return backbone("xception", options, where);
}

}  // namespace lockstep::models
