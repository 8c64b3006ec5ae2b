// EfficientNet (Tan and Le 2019, arXiv:1905.11946) and EfficientNetV2 (Tan and Le 2021,
// arXiv:2104.00298) as timm builds them.
#include <array>
#include <cmath>

#include "lockstep/ops.hpp"
#include "models/backbone_table.hpp"
#include "models/mobile_blocks.hpp"
#include "nn/require.hpp"

namespace lockstep::models {
namespace {

using Kind = MobileBlock::Kind;

/// Blocks of one kind. The first of them takes the stride.
struct Stage {
  int blocks;
  std::int64_t window;
  std::int64_t stride;
  std::int64_t expansion;
  std::int64_t outputs;
  Kind kind = Kind::inverted;
};

struct Plan {
  /// The channels of the first convolution.
  std::int64_t stem;
  std::vector<Stage> stages;
  /// The channels of the last one.
  std::int64_t head = 1280;
};

/// B0 to B7: each is B0, made wider and deeper.
Plan plan_of_v1(std::int64_t variant) {
  constexpr std::array widths = {1.0, 1.0, 1.1, 1.2, 1.4, 1.6, 1.8, 2.0};
  constexpr std::array depths = {1.0, 1.1, 1.2, 1.4, 1.8, 2.2, 2.6, 3.1};
  if (variant < 0 || variant >= std::ssize(widths)) fail("there is no B{}.", variant);
  const auto widen = [&](std::int64_t channels) {
    return round_channels(widths[variant] * static_cast<double>(channels));
  };
  Plan plan{widen(32),
            {{1, 3, 1, 1, 16},
             {2, 3, 2, 6, 24},
             {2, 5, 2, 6, 40},
             {3, 3, 2, 6, 80},
             {3, 5, 1, 6, 112},
             {4, 5, 2, 6, 192},
             {1, 3, 1, 6, 320}},
            widen(1280)};
  for (Stage& stage : plan.stages) {
    stage.blocks = static_cast<int>(std::ceil(depths[variant] * stage.blocks));
    stage.outputs = widen(stage.outputs);
  }
  return plan;
}

const Named<Plan>& plans_of_v2() {
  static const Named<Plan> all = {{"b0",
                                   {32,
                                    {{1, 3, 1, 1, 16, Kind::plain},
                                     {2, 3, 2, 4, 32, Kind::fused},
                                     {2, 3, 2, 4, 48, Kind::fused},
                                     {3, 3, 2, 4, 96},
                                     {5, 3, 1, 6, 112},
                                     {8, 3, 2, 6, 192}}}},
                                  {"s",
                                   {24,
                                    {{2, 3, 1, 1, 24, Kind::plain},
                                     {4, 3, 2, 4, 48, Kind::fused},
                                     {4, 3, 2, 4, 64, Kind::fused},
                                     {6, 3, 2, 4, 128},
                                     {9, 3, 1, 6, 160},
                                     {15, 3, 2, 6, 256}}}}};
  return all;
}

class EfficientNet : public Backbone {
 public:
  EfficientNet(LayerConfig& config, double usual_stochastic_depth)
      // A config without a mean and a deviation may say this much about them.
      : Backbone(
            config, "classifier",
            config.take("symmetric_scaling", false) ? Scaling::symmetric() : Scaling::imagenet()),
        stochastic_depth_(config.take("stochastic_depth", usual_stochastic_depth)),
        tf_style_(config.take("tf_style", false)) {
    require_below_one("its stochastic depth", stochastic_depth_);
  }

  [[nodiscard]] FineMap fine_map() const override { return mobile_fine_map(tf_style_); }

 protected:
  [[nodiscard]] LayerConfig config_for(const LayerSetting& variant) const {
    LayerConfig all = Backbone::config();
    const LayerConfig own = {{"variant", variant},
                             {"stochastic_depth", stochastic_depth_},
                             {"tf_style", tf_style_},
                             {"symmetric_scaling", usual_scaling() == Scaling::symmetric()}};
    for (const auto& [name, value] : own) all.set(name, value);
    return all;
  }

  [[nodiscard]] const char* style_prefix() const { return tf_style_ ? "tf_" : ""; }

  void make_layers(const Plan& plan) {
    double all_blocks = 0;
    for (const Stage& stage : plan.stages) all_blocks += stage.blocks;
    stem_ = mobile_conv_norm({plan.stem, 3, 2}, "conv_stem", "bn1", tf_style_);
    std::int64_t inputs = plan.stem;
    for (std::size_t number = 0; number < plan.stages.size(); ++number) {
      const Stage& stage = plan.stages[number];
      for (int i = 0; i < stage.blocks; ++i, inputs = stage.outputs) {
        MobileBlock block{.kind = stage.kind,
                          .inputs = inputs,
                          .wide = inputs * stage.expansion,
                          .outputs = stage.outputs,
                          .window = stage.window,
                          .stride = i == 0 ? stage.stride : 1,
                          .activation = swish,
                          .drop_rate = stochastic_depth_ * std::ssize(blocks_) / all_blocks,
                          .tf_style = tf_style_};
        if (stage.kind == Kind::inverted) block.gate = Gate{inputs / 4, swish, sigmoid};
        blocks_.push_back(make_mobile_block(block, number, i));
      }
    }
    head_ = mobile_conv_norm({plan.head}, "conv_head", "bn2", tf_style_);
  }

 private:
  Features features(const Tensor& images) override {
    Pyramid pyramid;
    pyramid.add(swish((*stem_)(images)), 2);
    pyramid.add(blocks_);
    pyramid.add(swish((*head_)(pyramid.last())));
    return {pyramid.maps()};
  }

  double stochastic_depth_;
  bool tf_style_;
  std::optional<ConvNorm> stem_;
  std::vector<StridedBlock> blocks_;
  std::optional<ConvNorm> head_;
};

class EfficientNetV1 : public EfficientNet {
 public:
  explicit EfficientNetV1(LayerConfig& config)
      : EfficientNet(config, EfficientNetOptions().stochastic_depth),
        variant_(config.take<std::int64_t>("variant")) {
    make_layers(plan_of_v1(variant_));
  }

  [[nodiscard]] LayerConfig config() const override { return config_for(variant_); }

  [[nodiscard]] std::string timm_architecture() const override {
    return fmt::format("{}efficientnet_b{}", style_prefix(), variant_);
  }

 private:
  std::int64_t variant_;
};

class EfficientNetV2 : public EfficientNet {
 public:
  explicit EfficientNetV2(LayerConfig& config)
      : EfficientNet(config, 0), variant_(config.take<std::string>("variant")) {
    make_layers(plans_of_v2()[variant_]);
  }

  [[nodiscard]] LayerConfig config() const override { return config_for(variant_); }

  [[nodiscard]] std::string timm_architecture() const override {
    return fmt::format("{}efficientnetv2_{}", style_prefix(), variant_);
  }

 private:
  std::string variant_;
};

Layer make_efficientnet(int variant, const EfficientNetOptions& options, Location where) {
  const CallSite site(where);
  return build_backbone(
      find_backbone(fmt::format("{}efficientnet_b{}", options.tf_style ? "tf_" : "", variant)),
      {options.weights, options.include_top, options.normalized, options.name, options.pooling,
       options.feature_maps},
      {{"stochastic_depth", options.stochastic_depth}});
}

const bool registered = register_built_in<EfficientNetV1>("efficientnet") &&
                        register_built_in<EfficientNetV2>("efficientnetv2");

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
