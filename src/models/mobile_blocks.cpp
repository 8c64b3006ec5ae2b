#include "models/mobile_blocks.hpp"

#include "lockstep/ops.hpp"

namespace lockstep::models {
namespace {

class SqueezeExcite : public Module {
 public:
  SqueezeExcite(std::int64_t channels, const Gate& gate)
      : gate_(gate),
        reduce_(gate.squeezed, 1,
                {.initializer = he_for_fan(gate.squeezed), .name = "conv_reduce"}),
        expand_(channels, 1, {.initializer = he_for_fan(channels), .name = "conv_expand"}) {}

  Tensor call(const Tensor& x) override {
    return x * gate_.last(expand_(gate_.hidden(reduce_(mean(x, {1, 2}, keep_dims)))));
  }

 private:
  Gate gate_;
  Conv2D reduce_;
  Conv2D expand_;
};

class Block : public Module {
 public:
  explicit Block(const MobileBlock& block) : activation_(block.activation) {
    int norms = 0;
    const auto convolution = [&](const ConvShape& shape, const char* name) {
      return mobile_conv_norm(shape, name, fmt::format("bn{}", ++norms), block.tf_style);
    };
    switch (block.kind) {
      case MobileBlock::Kind::plain:
        activated_.push_back(convolution({block.outputs, block.window, block.stride}, "conv"));
        break;
      case MobileBlock::Kind::fused:
        activated_.push_back(convolution({block.wide, block.window, block.stride}, "conv_exp"));
        narrow_ = convolution({block.outputs}, "conv_pwl");
        break;
      case MobileBlock::Kind::inverted: {
        const bool widens = block.wide != block.inputs;
        if (widens) activated_.push_back(convolution({block.wide}, "conv_pw"));
        activated_.push_back(
            convolution({block.wide, block.window, block.stride, true}, "conv_dw"));
        narrow_ = convolution({block.outputs}, widens ? "conv_pwl" : "conv_pw");
        break;
      }
    }
    if (block.gate) gate_.emplace(SqueezeExcite(block.wide, *block.gate), "se");
    if (block.stride == 1 && block.inputs == block.outputs) drop_.emplace(block.drop_rate);
  }

  Tensor call(const Tensor& x) override {
    Tensor y = x;
    for (const ConvNorm& step : activated_) y = activation_(step(y));
    if (gate_) y = (*gate_)(y);
    if (narrow_) y = (*narrow_)(y);
    return drop_ ? x + (*drop_)(y) : y;
  }

 private:
  ActivationFunction activation_;
  std::vector<ConvNorm> activated_;
  std::optional<Layer> gate_;
  std::optional<ConvNorm> narrow_;
  /// Set where there is a shortcut.
  std::optional<StochasticDepth> drop_;
};

}  // namespace

ConvNorm mobile_conv_norm(const ConvShape& shape, const std::string& conv_name,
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

std::int64_t round_channels(double wanted) {
  const std::int64_t nearest = static_cast<std::int64_t>(wanted + 4) / 8 * 8;
  return static_cast<double>(nearest) < 0.9 * wanted ? nearest + 8 : nearest;
}

StridedBlock make_mobile_block(const MobileBlock& block, std::size_t stage, std::size_t number) {
  return {Layer(Block(block), fmt::format("blocks.{}.{}", stage, number)), block.stride};
}

}  // namespace lockstep::models
