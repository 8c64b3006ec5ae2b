// Depthwise convolutions and both their gradients, cut into strips of output pixels.
#include "backend/cpu/simd/depthwise.hpp"
#include <array>

#include "backend/cpu/conv/phases.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/simd.hpp"

namespace lockstep::backend::cpu {
namespace {

/// `T` is the images' element. The taps and their gradient are floats either way.
template <class T>
class DepthwiseConv : public Kernel {
 public:
  DepthwiseConv(const Conv& conv, const Sliding& sliding, int threads)
      : Kernel(conv.graph, conv.id),
        op_(conv.op),
        from_(sliding.source),
        to_(sliding.target),
        down_(sliding.down),
        across_(sliding.across) {
    const Shape& kernel = conv.kernel;
    channels_ = kernel[3];
    kernel_width_ = kernel[1];
    taps_ = kernel[0] * kernel[1];
    for (const Phase& phase : across_) {
      const auto find = [&](int pixels) {
        return simd::find_strip_kernel<T>(pixels, static_cast<int>(phase.taps.size()),
                                          static_cast<int>(phase.stride), makes_kernel());
      };
      strip_kernels_.push_back({find(4), find(8)});
    }
    parts_ = parts_for(to_[0] * to_[1], to_.elements() * taps_ / 4, conv.chunk_threads(threads));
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
    const std::int64_t count = taps_ * channels_;
    const int adders = parts_for(count, 4 * count * parts_, parts_);
    for_each_part(adders, count, [&](int, std::int64_t begin, std::int64_t end) {
      for (std::int64_t tap = begin / channels_; tap * channels_ < end; ++tap) {
        float* const result = memory.floats(writes[0]) + tap * channels_;
        const std::int64_t first = std::max<std::int64_t>(begin - tap * channels_, 0);
        const std::int64_t last = std::min(end - tap * channels_, channels_);
        std::fill(result + first, result + last, 0.F);
        for (int part = 0; part < parts_; ++part) {
          const float* sums = scratch + part * part_floats_ + (2 + tap) * line_;
          for (std::int64_t i = first; i < last; ++i) result[i] += sums[summed_at_[i]];
        }
      }
    });
  }

 private:
  using Strip = simd::Strip<T>;

  static std::int64_t first_input(const Phase& phase) {
    return phase.taps.empty() ? 0 : phase.taps[0].source;
  }

  [[nodiscard]] bool makes_kernel() const { return op_ == Op::conv_kernel_grad; }

  /// A part's own memory is a line of zeros, a line for what is discarded, and the taps' sums.
  void run_row(const Memory& memory, float* own, std::int64_t row) const {
    const std::int64_t image = row / to_[1];
    const std::int64_t y = row % to_[1];
    const std::int64_t from_height = from_[1];
    const std::int64_t from_width = from_[2];
    const Phase& down = down_[y % down_.size()];
    const std::int64_t top = first_input(down) + y / std::ssize(down_) * down.stride;
    const std::int64_t first_tap = std::max<std::int64_t>(-top, 0);
    const std::int64_t end_tap = std::min<std::int64_t>(std::ssize(down.taps), from_height - top);
    const T* const inputs = memory.as<T>(reads[0]);
    T* const outputs =
        memory.as<T>(makes_kernel() ? reads[1] : writes[0]) + row * to_[2] * channels_;
    float* const taps = makes_kernel() ? own + 2 * line_ : memory.floats(reads[1]);
    auto* const zeros = reinterpret_cast<T*>(own);
    T* const past_the_end = makes_kernel() ? zeros : reinterpret_cast<T*>(own + line_);

    Strip strip;
    strip.channels = channels_;
    strip.rows = static_cast<int>(std::max<std::int64_t>(end_tap - first_tap, 0));
    std::ranges::fill(strip.inputs[0], zeros);
    const auto phases = std::ssize(across_);
    for (std::int64_t phase = 0; phase < phases; ++phase) {
      const Phase& across = across_[phase];
      for (int i = 0; i < strip.rows; ++i) {
        for (std::size_t j = 0; j < across.taps.size(); ++j) {
          const std::int64_t tap =
              down.taps[first_tap + i].index * kernel_width_ + across.taps[j].index;
          strip.taps[i][j] = taps + tap * (makes_kernel() ? line_ : channels_);
        }
      }
      const std::int64_t count = ceil_div(to_[2] - phase, phases);
      for (std::int64_t x = 0; x < count; x += simd::StripLimits::most_pixels) {
        const bool is_wide = count - x > 4;
        const int pixels = is_wide ? 8 : 4;
        const std::int64_t left = first_input(across) + x * across.stride;
        const std::int64_t reach = (pixels - 1) * across.stride + std::ssize(across.taps);
        const std::int64_t first_inside = std::clamp<std::int64_t>(-left, 0, reach);
        const std::int64_t end_inside = std::clamp(from_width - left, first_inside, reach);
        for (int i = 0; i < strip.rows; ++i) {
          std::int64_t at = (image * from_height + top + first_tap + i) * from_width + left;
          at = (at + first_inside) * channels_;
          std::int64_t j = 0;
          for (; j < first_inside; ++j) strip.inputs[i][j] = zeros;
          for (; j < end_inside; ++j, at += channels_) strip.inputs[i][j] = inputs + at;
          for (; j < reach; ++j) strip.inputs[i][j] = zeros;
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
  Shape from_;
  Shape to_;
  std::vector<Phase> down_;
  std::vector<Phase> across_;
  std::int64_t channels_;
  std::int64_t kernel_width_;
  std::int64_t taps_;
  /// By phase, for 4 pixels and for 8.
  std::vector<std::array<simd::StripKernel<T>, 2>> strip_kernels_;
  std::vector<std::int64_t> summed_at_;
  int parts_;
  std::int64_t line_;
  std::int64_t part_floats_;
};

}  // namespace

std::unique_ptr<Kernel> make_depthwise_conv(const Conv& conv, int threads) {
  if (conv.dtype == bf16)
    return std::make_unique<DepthwiseConv<simd::Bf16>>(conv, Sliding(conv), threads);
  return std::make_unique<DepthwiseConv<float>>(conv, Sliding(conv), threads);
}

}  // namespace lockstep::backend::cpu
