#include "backend/cpu/conv/phases.hpp"

#include <algorithm>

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
    Phase& phase = phases.emplace_back(Phase{ceil_div(pixels - i, stride), 1, {}, i});
    for (int tap = size - 1; tap >= 0; --tap) {
      const std::int64_t reach = i + padding - tap * dilation;
      if (reach % stride == 0) phase.taps.push_back({tap, reach / stride});
    }
  }
  return phases;
}

}  // namespace

Stretch whole(const Phase& phase) { return {phase, {0, phase.count}, {0, std::ssize(phase.taps)}}; }

std::vector<Stretch> cut_by_pixels(const Phase& phase, std::int64_t size) {
  std::vector<Stretch> stretches;
  for (std::int64_t pixel = 0; pixel < phase.count; ++pixel) {
    const auto taps_before = [&](std::int64_t edge) {
      return std::ranges::count_if(phase.taps, [&](const Phase::Tap& tap) {
        return tap.source + pixel * phase.stride < edge;
      });
    };
    const Range taps{taps_before(0), taps_before(size) - taps_before(0)};
    if (stretches.empty() || stretches.back().taps != taps) {
      stretches.push_back({phase, {pixel, 0}, taps});
    }
    ++stretches.back().pixels.count;
  }
  return stretches;
}

std::vector<Stretch> cut_by_taps(const Phase& phase, std::int64_t size) {
  std::vector<Stretch> stretches;
  for (const Phase::Tap& tap : phase.taps) {
    const auto pixels_before = [&](std::int64_t edge) {
      return std::min(ceil_div(std::max<std::int64_t>(edge - tap.source, 0), phase.stride),
                      phase.count);
    };
    const Range pixels{pixels_before(0), pixels_before(size) - pixels_before(0)};
    stretches.push_back({phase, pixels, {std::ssize(stretches), 1}});
  }
  return stretches;
}

Sliding::Sliding(const Conv& conv)
    : source(conv.op == Op::conv_input_grad ? conv.output : conv.input),
      target(conv.op == Op::conv_input_grad ? conv.input : conv.output),
      down(phases_along(conv, &Extent::height, conv.window.padding.top, target[1])),
      across(phases_along(conv, &Extent::width, conv.window.padding.left, target[2])) {}

}  // namespace lockstep::backend::cpu
