// The ONNX form of convolutions and pooling.
#include "onnx/values.hpp"

namespace lockstep::onnx {
namespace {

using graph::Window;

constexpr Layout images = Layout::channels_first;
/// From [height, width, in, out].
const std::vector<int> kernel_order = {3, 2, 0, 1};

Attributes attributes_of(const Window& window, bool of_conv) {
  const auto& [size, stride, dilation, padding, groups] = window;
  Attributes all = {{"kernel_shape", Integers{size.height, size.width}},
                    {"strides", Integers{stride.height, stride.width}},
                    {"pads", Integers{padding.top, padding.left, padding.bottom, padding.right}}};
  if (!of_conv) return all;
  all.set("dilations", Integers{dilation.height, dilation.width});
  all.set("group", groups);
  return all;
}

/// What a convolution's stride leaves over of its input.
Integers left_over(const Window& window, const Shape& input, const Shape& output) {
  const auto& [size, stride, dilation, padding, groups] = window;
  return {input[1] + padding.top + padding.bottom - (output[1] - 1) * stride.height -
              (size.height - 1) * dilation.height - 1,
          input[2] + padding.left + padding.right - (output[2] - 1) * stride.width -
              (size.width - 1) * dilation.width - 1};
}

/// An op between a value and a constant for each channel.
struct ChannelStep {
  Op op;
  Id value;
  Id constant;
};

std::optional<ChannelStep> as_channel_step(const Values& values, Id id) {
  const Node& node = values.graph[id];
  const bool commutes = node.op == Op::add || node.op == Op::multiply;
  if (!commutes && node.op != Op::subtract && node.op != Op::divide) return std::nullopt;
  for (int side = 1; side >= (commutes ? 0 : 1); --side) {
    const Node& spread = values.graph[node.operands[side]];
    if (spread.op != Op::broadcast || !values.is_constant(spread.operands[0])) continue;
    const std::vector<int>& axes = spread.get<graph::attr::Broadcast>().axes;
    if (axes.empty() || axes == std::vector{3})
      return ChannelStep{node.op, node.operands[1 - side], spread.operands[0]};
  }
  return std::nullopt;
}

Value write_folded_conv(Values& values, const Node& conv, const std::vector<ChannelStep>& steps) {
  const std::int64_t channels = conv.type.shape[3];
  std::vector<double> scale(channels, 1);
  std::vector<double> shift(channels, 0);
  for (const ChannelStep& step : steps) {
    const Array constant = values.array(step.constant);
    for (std::int64_t i = 0; i < channels; ++i) {
      const double number = constant.at(i % constant.elements());
      if (step.op == Op::add || step.op == Op::subtract) {
        shift[i] += step.op == Op::add ? number : -number;
      } else {
        scale[i] *= step.op == Op::multiply ? number : 1 / number;
        shift[i] *= step.op == Op::multiply ? number : 1 / number;
      }
    }
  }
  Array kernel = values.array(conv.operands[1]);
  const std::span<float> weights = kernel.mutable_values();
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = static_cast<float>(weights[i] * scale[i % channels]);
  const Array bias({channels}, std::vector<float>(shift.begin(), shift.end()));
  Writer& out = values.out;
  return {out.op("Conv",
                 {values.whole(conv.operands[0], images),
                  out.constant(transposed(kernel, kernel_order)), out.constant(bias)},
                 attributes_of(conv.get<Window>(), true)),
          images};
}

}  // namespace

std::optional<Fusion> find_folded_conv(Values& values, const std::vector<int>& uses, Id id) {
  std::vector<ChannelStep> steps;
  while (const std::optional<ChannelStep> step = as_channel_step(values, id)) {
    id = steps.insert(steps.begin(), *step)->value;
    if (uses[id] > 1) return std::nullopt;
  }
  const Node& conv = values.graph[id];
  if (steps.empty() || conv.op != Op::conv || !values.is_constant(conv.operands[1]))
    return std::nullopt;
  return Fusion{{conv.operands[0]},
                [&values, &conv, steps] { return write_folded_conv(values, conv, steps); }};
}

Value write_window(Values& values, Id id) {
  Writer& out = values.out;
  const Node& node = values.graph[id];
  const auto& window = node.get<Window>();
  const bool is_conv = node.op == Op::conv || node.op == Op::conv_input_grad;
  if (!is_conv && node.op != Op::max_pool && node.op != Op::sum_pool) fail_as_gradient(node.op);
  Attributes attributes = attributes_of(window, is_conv);
  const std::string x = values.whole(node.operands[0], images);
  if (node.op == Op::max_pool) return {out.op("MaxPool", {x}, attributes), images};
  if (node.op == Op::sum_pool) {
    attributes.set("count_include_pad", std::int64_t{1});
    const auto area = static_cast<float>(window.size.height * window.size.width);
    return {
        out.op("Mul", {out.op("AveragePool", {x}, attributes), out.constant(Array::scalar(area))}),
        images};
  }
  const std::string kernel = values.transposed(node.operands[1], kernel_order);
  if (node.op == Op::conv) return {out.op("Conv", {x, kernel}, attributes), images};
  attributes.set("output_padding",
                 left_over(window, node.type.shape, values.graph[node.operands[0]].type.shape));
  return {out.op("ConvTranspose", {x, kernel}, attributes), images};
}

}  // namespace lockstep::onnx
