// Depthwise convolutions and both their gradients, cut into strips of output pixels.
#include "backend/cpu/simd/depthwise.hpp"
#include <array>

#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/simd/simd.hpp"
#include "backend/cpu/team.hpp"

namespace lockstep::backend::cpu {
namespace {

using simd::Strip;

/// Along one axis: the outputs that the same taps make.
struct Phase {
  /// The input under the first tap of the phase's first output, and the step to the next output's.
  std::int64_t first_input;
  std::int64_t stride;
  /// The kernel's taps, in the order of the inputs that they meet.
  std::vector<int> taps;
};

/// Output i belongs to phase `i % phases.size()`. The input's gradient is a convolution of the
/// output's, in which each remainder of the stride meets other taps, from the last to the first.
std::vector<Phase> phases_of(Op op, std::int64_t size, std::int64_t stride, std::int64_t padding) {
  if (op != Op::conv_input_grad) {
    Phase all{-padding, stride, {}};
    for (int tap = 0; tap < size; ++tap) all.taps.push_back(tap);
    return {all};
  }
  std::vector<Phase> phases(stride, {0, 1, {}});
  for (std::int64_t i = 0; i < stride; ++i) {
    for (int tap = static_cast<int>(size) - 1; tap >= 0; --tap) {
      if ((i + padding - tap) % stride != 0) continue;
      if (phases[i].taps.empty()) phases[i].first_input = (i + padding - tap) / stride;
      phases[i].taps.push_back(tap);
    }
  }
  return phases;
}

class DepthwiseConv : public Kernel {
 public:
  DepthwiseConv(const Conv& conv, int threads)
      : Kernel(conv.graph, conv.id),
        op_(conv.op),
        from_(op_ == Op::conv_input_grad ? conv.output : conv.input),
        to_(op_ == Op::conv_input_grad ? conv.input : conv.output) {
    const Shape& kernel = conv.kernel;
    const graph::Window& window = conv.window;
    channels_ = kernel[3];
    kernel_width_ = kernel[1];
    taps_ = kernel[0] * kernel[1];
    down_ = phases_of(op_, kernel[0], window.stride.height, window.padding.top);
    across_ = phases_of(op_, kernel[1], window.stride.width, window.padding.left);
    for (const Phase& phase : across_) {
      const auto find = [&](int pixels) {
        return simd::find_strip_kernel(pixels, static_cast<int>(phase.taps.size()),
                                       static_cast<int>(phase.stride), makes_kernel());
      };
      strip_kernels_.push_back({find(4), find(8)});
    }
    parts_ = parts_for(to_[0] * to_[1], to_.elements() * taps_ / 4, threads);
    line_ = (ceil_div(channels_, simd::widest) + 1) * simd::widest;
    part_floats_ = (2 + (makes_kernel() ? taps_ : 0)) * line_;
    scratch_size = parts_ * part_floats_ * sizeof(float);
    if (!makes_kernel()) return;
    for (std::int64_t i = 0; i < channels_; ++i)
      summed_at_.push_back(simd::summed_at(i, channels_));
  }

  void run(const Memory& memory) override {
    auto* const scratch = reinterpret_cast<float*>(memory.scratch);
    for_each_part(parts_, to_[0] * to_[1], [&](int part, std::int64_t begin, std::int64_t end) {
      float* const own = scratch + part * part_floats_;
      std::fill_n(own, part_floats_, 0.F);
      for (std::int64_t row = begin; row < end; ++row) run_row(memory, own, row);
    });
    if (!makes_kernel()) return;
    float* result = memory.floats(writes[0]);
    std::fill_n(result, taps_ * channels_, 0.F);
    for (std::int64_t tap = 0; tap < taps_; ++tap, result += channels_) {
      for (int part = 0; part < parts_; ++part) {
        const float* sums = scratch + part * part_floats_ + (2 + tap) * line_;
        for (std::int64_t i = 0; i < channels_; ++i) result[i] += sums[summed_at_[i]];
      }
    }
  }

 private:
  [[nodiscard]] bool makes_kernel() const { return op_ == Op::conv_kernel_grad; }

  /// A part's own memory is a line of zeros, a line for what is discarded, and the taps' sums.
  void run_row(const Memory& memory, float* own, std::int64_t row) const {
    const std::int64_t image = row / to_[1];
    const std::int64_t y = row % to_[1];
    const std::int64_t from_height = from_[1];
    const std::int64_t from_width = from_[2];
    const Phase& down = down_[y % down_.size()];
    const std::int64_t top = down.first_input + y / std::ssize(down_) * down.stride;
    const std::int64_t first_tap = std::max<std::int64_t>(-top, 0);
    const std::int64_t end_tap = std::min<std::int64_t>(std::ssize(down.taps), from_height - top);
    const float* const inputs = memory.floats(reads[0]);
    float* const outputs =
        memory.floats(makes_kernel() ? reads[1] : writes[0]) + row * to_[2] * channels_;
    float* const taps = makes_kernel() ? own + 2 * line_ : memory.floats(reads[1]);
    float* const past_the_end = makes_kernel() ? own : own + line_;

    Strip strip;
    strip.channels = channels_;
    strip.rows = static_cast<int>(std::max<std::int64_t>(end_tap - first_tap, 0));
    std::ranges::fill(strip.inputs[0], own);
    const auto phases = std::ssize(across_);
    for (std::int64_t phase = 0; phase < phases; ++phase) {
      const Phase& across = across_[phase];
      for (int i = 0; i < strip.rows; ++i) {
        for (std::size_t j = 0; j < across.taps.size(); ++j) {
          const std::int64_t tap = down.taps[first_tap + i] * kernel_width_ + across.taps[j];
          strip.taps[i][j] = taps + tap * (makes_kernel() ? line_ : channels_);
        }
      }
      const std::int64_t count = ceil_div(to_[2] - phase, phases);
      for (std::int64_t x = 0; x < count; x += Strip::most_pixels) {
        const bool is_wide = count - x > 4;
        const int pixels = is_wide ? 8 : 4;
        const std::int64_t left = across.first_input + x * across.stride;
        const std::int64_t reach = (pixels - 1) * across.stride + std::ssize(across.taps);
        const std::int64_t first_inside = std::clamp<std::int64_t>(-left, 0, reach);
        const std::int64_t end_inside = std::clamp(from_width - left, first_inside, reach);
        for (int i = 0; i < strip.rows; ++i) {
          std::int64_t at = (image * from_height + top + first_tap + i) * from_width + left;
          at = (at + first_inside) * channels_;
          std::int64_t j = 0;
          for (; j < first_inside; ++j) strip.inputs[i][j] = own;
          for (; j < end_inside; ++j, at += channels_) strip.inputs[i][j] = inputs + at;
          for (; j < reach; ++j) strip.inputs[i][j] = own;
        }
        for (int j = 0; j < pixels; ++j) {
          strip.outputs[j] =
              x + j < count ? outputs + ((x + j) * phases + phase) * channels_ : past_the_end;
        }
        strip_kernels_[phase][is_wide ? 1 : 0](strip);
      }
    }
  }

  Op op_;
  /// The images that the window slides over, and those that have a pixel for each place of it.
  Shape from_;
  Shape to_;
  std::int64_t channels_;
  std::int64_t kernel_width_;
  std::int64_t taps_;
  std::vector<Phase> down_;
  std::vector<Phase> across_;
  /// By phase, for 4 pixels and for 8.
  std::vector<std::array<simd::StripKernel, 2>> strip_kernels_;
  std::vector<std::int64_t> summed_at_;
  int parts_;
  std::int64_t line_;
  std::int64_t part_floats_;
};

}  // namespace

std::unique_ptr<Kernel> make_depthwise_conv(const Conv& conv, int threads) {
  return std::make_unique<DepthwiseConv>(conv, threads);
}

}  // namespace lockstep::backend::cpu
