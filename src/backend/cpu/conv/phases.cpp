#include "backend/cpu/conv/phases.hpp"

namespace lockstep::backend::cpu {
namespace {

std::vector<Phase> phases_along(const Conv& conv, std::int64_t Extent::* axis, std::int64_t padding,
                                std::int64_t pixels) {
  const int size = static_cast<int>(conv.window.size.*axis);
  const std::int64_t stride = conv.window.stride.*axis;
  const std::int64_t dilation = conv.window.dilation.*axis;
  if (conv.op != Op::conv_input_grad) {
    Phase all{pixels, stride, {}};
    for (int tap = 0; tap < size; ++tap) all.taps.push_back({tap, tap * dilation - padding});
    return {all};
  }
  std::vector<Phase> phases;
  for (std::int64_t i = 0; i < stride; ++i) {
    Phase& phase = phases.emplace_back(Phase{ceil_div(pixels - i, stride), 1, {}});
    for (int tap = size - 1; tap >= 0; --tap) {
      const std::int64_t reach = i + padding - tap * dilation;
      if (reach % stride == 0) phase.taps.push_back({tap, reach / stride});
    }
  }
  return phases;
}

}  // namespace

Sliding::Sliding(const Conv& conv)
    : source(conv.op == Op::conv_input_grad ? conv.output : conv.input),
      target(conv.op == Op::conv_input_grad ? conv.input : conv.output),
      down(phases_along(conv, &Extent::height, conv.window.padding.top, target[1])),
      across(phases_along(conv, &Extent::width, conv.window.padding.left, target[2])) {}

}  // namespace lockstep::backend::cpu
