// EfficientNet (Tan and Le 2019, arXiv:1905.11946) as timm builds it.
#include <array>
#include <cmath>

#include "lockstep/ops.hpp"
#include "models/backbone_table.hpp"
#include "models/timm.hpp"
#include "nn/require.hpp"

namespace lockstep::models {
namespace {

/// Blocks of one kind. The first of them takes the stride.
struct Stage {
  int blocks;
  std::int64_t window;
  std::int64_t stride;
  std::int64_t expansion;
  std::int64_t outputs;
};

constexpr std::array<Stage, 7> stages_of_b0 = {{{1, 3, 1, 1, 16},
                                                {2, 3, 2, 6, 24},
                                                {2, 5, 2, 6, 40},
                                                {3, 3, 2, 6, 80},
                                                {3, 5, 1, 6, 112},
                                                {4, 5, 2, 6, 192},
                                                {1, 3, 1, 6, 320}}};

/// How a variant differs from B0.
struct Variant {
  /// The nearest multiple of 8, but never a tenth less than asked for.
  [[nodiscard]] std::int64_t widen(std::int64_t channels) const {
    const double wanted = width * static_cast<double>(channels);
    const std::int64_t nearest = static_cast<std::int64_t>(wanted + 4) / 8 * 8;
    return static_cast<double>(nearest) < 0.9 * wanted ? nearest + 8 : nearest;
  }
  [[nodiscard]] int deepen(int blocks) const { return static_cast<int>(std::ceil(depth * blocks)); }

  double width;
  double depth;
};

constexpr std::array<Variant, 8> variants = {{{1.0, 1.0},
                                              {1.0, 1.1},
                                              {1.1, 1.2},
                                              {1.2, 1.4},
                                              {1.4, 1.8},
                                              {1.6, 2.2},
                                              {1.8, 2.6},
                                              {2.0, 3.1}}};

struct ConvShape {
  std::int64_t filters;
  std::int64_t window = 1;
  std::int64_t stride = 1;
  bool depthwise = false;
};

ConvNorm conv_norm(const ConvShape& shape, const std::string& conv_name,
                   const std::string& norm_name, bool tf_style) {
  const std::int64_t groups = shape.depthwise ? shape.filters : 1;
  return {Conv2D(shape.filters, shape.window,
                 {.stride = shape.stride,
                  .padding = tf_style ? same : Padding(shape.window / 2),
                  .groups = groups,
                  .use_bias = false,
                  .initializer = he_for_fan(shape.window * shape.window * shape.filters / groups),
                  .name = conv_name}),
          torch_batch_norm(norm_name, ones(), tf_style ? 1e-3 : 1e-5)};
}

/// Scales each channel by a gate that is worked out from all channels' means.
class SqueezeExcite : public Module {
 public:
  SqueezeExcite(std::int64_t channels, std::int64_t squeezed)
      : reduce_(squeezed, 1, {.initializer = he_for_fan(squeezed), .name = "conv_reduce"}),
        expand_(channels, 1, {.initializer = he_for_fan(channels), .name = "conv_expand"}) {}

  Tensor call(const Tensor& x) override {
    return x * sigmoid(expand_(swish(reduce_(mean(x, {1, 2}, keep_dims)))));
  }

 private:
  Conv2D reduce_;
  Conv2D expand_;
};

/// An inverted residual block: widen, convolve each channel, gate, and narrow again.
class Block : public Module {
 public:
  Block(std::int64_t inputs, const Stage& stage, double drop_rate, bool tf_style)
      : gate_(SqueezeExcite(inputs * stage.expansion, inputs / 4), "se") {
    const auto add = [&](const ConvShape& shape, const char* name) {
      path_.push_back(conv_norm(shape, name, fmt::format("bn{}", path_.size() + 1), tf_style));
    };
    const std::int64_t wide = inputs * stage.expansion;
    if (wide != inputs) add({wide}, "conv_pw");
    add({wide, stage.window, stage.stride, true}, "conv_dw");
    add({stage.outputs}, wide != inputs ? "conv_pwl" : "conv_pw");
    if (stage.stride == 1 && inputs == stage.outputs) drop_.emplace(drop_rate);
  }

  Tensor call(const Tensor& x) override {
    Tensor y = x;
    for (std::size_t i = 0; i + 1 < path_.size(); ++i) y = swish(path_[i](y));
    y = path_.back()(gate_(y));
    return drop_ ? x + (*drop_)(y) : y;
  }

 private:
  std::vector<ConvNorm> path_;
  Layer gate_;
  /// Set where there is a shortcut.
  std::optional<StochasticDepth> drop_;
};

class EfficientNet : public Backbone {
 public:
  explicit EfficientNet(LayerConfig& config)
      : Backbone(config, "classifier"),
        variant_(config.take<std::int64_t>("variant")),
        stochastic_depth_(config.take("stochastic_depth", EfficientNetOptions().stochastic_depth)),
        tf_style_(config.take("tf_style", false)),
        symmetric_scaling_(config.take("symmetric_scaling", false)) {}

  [[nodiscard]] LayerConfig config() const override {
    LayerConfig all = Backbone::config();
    all.set("variant", variant_);
    all.set("stochastic_depth", stochastic_depth_);
    all.set("tf_style", tf_style_);
    all.set("symmetric_scaling", symmetric_scaling_);
    return all;
  }

  void adapt_to(const Pretrained& weights) override {
    const Pretrained::Requirements required = weights.requirements(normalized());
    tf_style_ = tf_style_ || required.tf_style;
    symmetric_scaling_ = required.scaling == Scaling::symmetric;
  }

  void validate() const override {
    if (variant_ < 0 || variant_ >= std::ssize(variants)) fail("there is no B{}.", variant_);
    require_below_one("its stochastic depth", stochastic_depth_);
  }

  [[nodiscard]] std::string timm_architecture() const override {
    return fmt::format("{}efficientnet_b{}", tf_style_ ? "tf_" : "", variant_);
  }
  /// TensorFlow's padding moves the centre by one cell of the input at each of four halvings.
  [[nodiscard]] int first_fine_center() const override { return tf_style_ ? 1 + 2 + 4 + 8 : 0; }

 private:
  [[nodiscard]] Scaling scaling() const override {
    return symmetric_scaling_ ? Scaling::symmetric : Scaling::imagenet;
  }

  FeatureMaps features(const Tensor& images) override {
    if (!stem_) make_layers();
    const auto [fine, last] = through_blocks(blocks_, fine_blocks_, swish((*stem_)(images)));
    return {fine, swish((*head_)(last))};
  }

  /// Not in the constructor, since `adapt_to` may still change the padding.
  void make_layers() {
    const Variant& variant = variants[variant_];
    double all_blocks = 0;
    for (const Stage& stage : stages_of_b0) all_blocks += variant.deepen(stage.blocks);
    std::int64_t inputs = variant.widen(32);
    stem_ = conv_norm({inputs, 3, 2}, "conv_stem", "bn1", tf_style_);
    for (std::size_t number = 0; number < stages_of_b0.size(); ++number) {
      Stage stage = stages_of_b0[number];
      stage.outputs = variant.widen(stage.outputs);
      if (stage.stride > 1) fine_blocks_ = blocks_.size();
      for (int block = 0; block < variant.deepen(stage.blocks); ++block) {
        const double drop_rate = stochastic_depth_ * std::ssize(blocks_) / all_blocks;
        blocks_.emplace_back(Block(inputs, stage, drop_rate, tf_style_),
                             fmt::format("blocks.{}.{}", number, block));
        inputs = stage.outputs;
        stage.stride = 1;
      }
    }
    head_ = conv_norm({variant.widen(1280)}, "conv_head", "bn2", tf_style_);
  }

  std::int64_t variant_;
  double stochastic_depth_;
  bool tf_style_;
  bool symmetric_scaling_;
  std::optional<ConvNorm> stem_;
  std::vector<Layer> blocks_;
  std::size_t fine_blocks_ = 0;
  std::optional<ConvNorm> head_;
};

Layer make_efficientnet(int variant, const EfficientNetOptions& options, Location where) {
  const CallSite site(where);
  return build_backbone(
      find_backbone(fmt::format("{}efficientnet_b{}", options.tf_style ? "tf_" : "", variant)),
      {options.weights, options.include_top, options.normalized, options.name},
      {{"stochastic_depth", options.stochastic_depth}});
}

const bool registered = register_built_in<EfficientNet>("efficientnet");

}  // namespace

Layer efficientnet_b0(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(0, options, where);
}

Layer efficientnet_b1(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(1, options, where);
}

Layer efficientnet_b2(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(2, options, where);
}

Layer efficientnet_b3(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(3, options, where);
}

Layer efficientnet_b4(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(4, options, where);
}

Layer efficientnet_b5(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(5, options, where);
}

Layer efficientnet_b6(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(6, options, where);
}

Layer efficientnet_b7(const EfficientNetOptions& options, Location where) {
  return make_efficientnet(7, options, where);
}

}  // namespace lockstep::models
