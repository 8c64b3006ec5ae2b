// MobileNetV3 (Howard et al. 2019, arXiv:1905.02244) as timm builds it.
#include "lockstep/ops.hpp"
#include "models/mobile_blocks.hpp"

namespace lockstep::models {
namespace {

Tensor hard_sigmoid(const Operand& x) { return clip(x + 3, 0, 6) * (1.0 / 6); }
Tensor hard_swish(const Operand& x) { return x * hard_sigmoid(x); }

/// A row of the paper's tables 1 and 2.
struct Row {
  std::int64_t window;
  std::int64_t wide;
  std::int64_t outputs;
  bool gated;
  ActivationFunction activation;
  std::int64_t stride = 1;
};

struct Variant {
  /// Grouped as timm numbers them.
  std::vector<std::vector<Row>> stages;
  /// The channels of the last map, and the features that the classifier takes.
  std::int64_t channels;
  std::int64_t features;
};

const Named<Variant>& variants() {
  static const Named<Variant> all = {
      {"large",
       {{{{3, 16, 16, false, relu}},
         {{3, 64, 24, false, relu, 2}, {3, 72, 24, false, relu}},
         {{5, 72, 40, true, relu, 2}, {5, 120, 40, true, relu}, {5, 120, 40, true, relu}},
         {{3, 240, 80, false, hard_swish, 2},
          {3, 200, 80, false, hard_swish},
          {3, 184, 80, false, hard_swish},
          {3, 184, 80, false, hard_swish}},
         {{3, 480, 112, true, hard_swish}, {3, 672, 112, true, hard_swish}},
         {{5, 672, 160, true, hard_swish, 2},
          {5, 960, 160, true, hard_swish},
          {5, 960, 160, true, hard_swish}}},
        960,
        1280}},
      {"small",
       {{{{3, 16, 16, true, relu, 2}},
         {{3, 72, 24, false, relu, 2}, {3, 88, 24, false, relu}},
         {{5, 96, 40, true, hard_swish, 2},
          {5, 240, 40, true, hard_swish},
          {5, 240, 40, true, hard_swish}},
         {{5, 120, 48, true, hard_swish}, {5, 144, 48, true, hard_swish}},
         {{5, 288, 96, true, hard_swish, 2},
          {5, 576, 96, true, hard_swish},
          {5, 576, 96, true, hard_swish}}},
        576,
        1024}}};
  return all;
}

constexpr std::int64_t stem_channels = 16;

/// Widens the pooled features. timm has it as a 1x1 convolution.
class Neck : public Module {
 public:
  explicit Neck(std::int64_t width) : width_(width) {}

  Tensor call(const Tensor& x) override {
    const Tensor wide = matmul(x, weight("kernel", {x.shape()[1], width_}, he_for_fan(width_)));
    return hard_swish(wide + weight("bias", {width_}, zeros()));
  }

 private:
  std::int64_t width_;
};

class MobileNetV3 : public Backbone {
 public:
  explicit MobileNetV3(LayerConfig& config)
      : Backbone(config, "classifier"),
        name_(config.take<std::string>("variant")),
        tf_style_(config.take("tf_style", false)),
        neck_(Neck(variants()[name_].features), "conv_head") {
    const Variant& variant = variants()[name_];
    std::int64_t inputs = stem_channels;
    for (std::size_t stage = 0; stage < variant.stages.size(); ++stage) {
      std::size_t number = 0;
      for (const Row& row : variant.stages[stage]) {
        blocks_.push_back(make_mobile_block(block_for(row, inputs), stage, number++));
        inputs = row.outputs;
      }
    }
    MobileBlock last =
        block_for({1, variant.channels, variant.channels, false, hard_swish}, inputs);
    last.kind = MobileBlock::Kind::plain;
    blocks_.push_back(make_mobile_block(last, variant.stages.size(), 0));
  }

  [[nodiscard]] LayerConfig config() const override {
    LayerConfig all = Backbone::config();
    all.set("variant", name_);
    all.set("tf_style", tf_style_);
    return all;
  }

  [[nodiscard]] std::string timm_architecture() const override {
    return fmt::format("{}mobilenetv3_{}_100", tf_style_ ? "tf_" : "", name_);
  }

  [[nodiscard]] TimmWeight in_timm(const std::string& path, const Shape& shape) const override {
    TimmWeight theirs = TimmWeight::usual(path, shape);
    if (path == "conv_head/kernel") theirs.shape = {shape[1], shape[0], 1, 1};
    return theirs;
  }

  [[nodiscard]] FineMap fine_map() const override { return mobile_fine_map(tf_style_); }

 private:
  [[nodiscard]] MobileBlock block_for(const Row& row, std::int64_t inputs) const {
    const Gate gate{round_channels(static_cast<double>(row.wide) / 4), relu, hard_sigmoid};
    return {.inputs = inputs,
            .wide = row.wide,
            .outputs = row.outputs,
            .window = row.window,
            .stride = row.stride,
            .activation = row.activation,
            .gate = row.gated ? std::optional(gate) : std::nullopt,
            .tf_style = tf_style_};
  }

  [[nodiscard]] const Layer* neck() const override { return &neck_; }

  Features features(const Tensor& images) override {
    Pyramid pyramid;
    pyramid.add(hard_swish(stem_(images)), 2);
    pyramid.add(blocks_);
    return {pyramid.maps()};
  }

  std::string name_;
  bool tf_style_;
  ConvNorm stem_ = mobile_conv_norm({stem_channels, 3, 2}, "conv_stem", "bn1", tf_style_);
  std::vector<StridedBlock> blocks_;
  Layer neck_;
};

const bool registered = register_built_in<MobileNetV3>("mobilenetv3");

}  // namespace
}  // namespace lockstep::models
