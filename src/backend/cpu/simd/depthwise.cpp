// Depthwise convolutions, a vector of channels at a time. A strip's outputs, or their gradients,
// stay in registers, and each input pixel is loaded once for all the taps that meet it. A 5x5 or
// 7x7 kernel runs against the multiply-adds, and a 3x3 one against memory.
#include "backend/cpu/simd/depthwise.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/bf16-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr std::int64_t lanes = hn::MaxLanes(Tag<float>());

/// Calls `visit(x, pixel, tap)` for each output pixel and tap that an input pixel `x` belongs to.
template <int pixels, int taps, int stride, class T, class Visit>
HWY_INLINE void for_each_tap(const T* const* inputs, std::int64_t channel, const Visit& visit) {
#pragma GCC unroll 19
  for (int i = 0; i < (pixels - 1) * stride + taps; ++i) {
    const Floats x = load_floats(Tag<float>(), inputs[i] + channel);
#pragma GCC unroll 7
    for (int tap = 0; tap < taps; ++tap) {
      if (i >= tap && (i - tap) % stride == 0 && (i - tap) / stride < pixels) {
        visit(x, (i - tap) / stride, tap);
      }
    }
  }
}

/// The next strip's part of the memory that no strip has touched yet: the lowest row's inputs, and
/// the outputs. Hardware does not see one stream in so many short ones.
template <int pixels, int stride, class T>
HWY_INLINE void look_ahead(const Strip<T>& strip, int reach, std::int64_t first) {
  const T* inputs = strip.inputs[std::max(strip.rows - 1, 0)][reach / 2];
  const T* above = strip.inputs[std::max(strip.rows - 2, 0)][reach / 2];
  const std::int64_t x = (reach / 2 + 1) * strip.channels + first * pixels * stride;
  const T* outputs = strip.outputs[0] + (strip.channels + first) * pixels;
#pragma GCC unroll 16
  for (int i = 0; i < pixels * stride * lanes; i += 64 / sizeof(T)) {
    __builtin_prefetch(inputs + x + i);
    if (stride > 1) __builtin_prefetch(above + x + i);
    if (i < pixels * lanes) __builtin_prefetch(outputs + i);
  }
}

template <int pixels, int taps, int stride, class T>
void convolve(const Strip<T>& strip) {
  const Tag<float> d;
  for (std::int64_t first = 0; first < strip.channels; first += lanes) {
    const std::int64_t channel = std::min(first, strip.channels - lanes);
    look_ahead<pixels, stride>(strip, (pixels - 1) * stride + taps, first);
    Floats sums[pixels];
#pragma GCC unroll 8
    for (int i = 0; i < pixels; ++i) sums[i] = hn::Zero(d);
    for (int row = 0; row < strip.rows; ++row) {
      Floats weights[taps];
#pragma GCC unroll 7
      for (int i = 0; i < taps; ++i) weights[i] = hn::LoadU(d, strip.taps[row][i] + channel);
      for_each_tap<pixels, taps, stride>(strip.inputs[row], channel,
                                         [&](Floats x, int pixel, int tap) {
                                           sums[pixel] = hn::MulAdd(x, weights[tap], sums[pixel]);
                                         });
    }
#pragma GCC unroll 8
    for (int i = 0; i < pixels; ++i) store_floats(sums[i], strip.outputs[i] + channel);
  }
}

template <int pixels, int taps, int stride, class T>
void sum_taps(const Strip<T>& strip) {
  const Tag<float> d;
  for (std::int64_t first = 0; first < strip.channels; first += lanes) {
    const std::int64_t channel = std::min(first, strip.channels - lanes);
    look_ahead<pixels, stride>(strip, (pixels - 1) * stride + taps, first);
    Floats upstream[pixels];
#pragma GCC unroll 8
    for (int i = 0; i < pixels; ++i) upstream[i] = load_floats(d, strip.outputs[i] + channel);
    for (int row = 0; row < strip.rows; ++row) {
      Floats sums[taps];
#pragma GCC unroll 7
      for (int i = 0; i < taps; ++i) sums[i] = hn::Zero(d);
      for_each_tap<pixels, taps, stride>(strip.inputs[row], channel,
                                         [&](Floats x, int pixel, int tap) {
                                           sums[tap] = hn::MulAdd(x, upstream[pixel], sums[tap]);
                                         });
#pragma GCC unroll 7
      for (int i = 0; i < taps; ++i) {
        float* total = strip.taps[row][i] + first;
        hn::StoreU(hn::Add(hn::LoadU(d, total), sums[i]), d, total);
      }
    }
  }
}

template <int pixels, class T>
StripKernel<T> choose(int taps, int stride, bool sums_taps) {
  if (taps == 3 && stride == 1)
    return sums_taps ? sum_taps<pixels, 3, 1, T> : convolve<pixels, 3, 1, T>;
  if (taps == 3 && stride == 2)
    return sums_taps ? sum_taps<pixels, 3, 2, T> : convolve<pixels, 3, 2, T>;
  if (taps == 5 && stride == 1)
    return sums_taps ? sum_taps<pixels, 5, 1, T> : convolve<pixels, 5, 1, T>;
  if (taps == 5 && stride == 2)
    return sums_taps ? sum_taps<pixels, 5, 2, T> : convolve<pixels, 5, 2, T>;
  if (taps == 7 && stride == 1)
    return sums_taps ? sum_taps<pixels, 7, 1, T> : convolve<pixels, 7, 1, T>;
  // Every other tap, for the input's gradient under a stride of 2.
  if (taps == 1 && stride == 1 && !sums_taps) return convolve<pixels, 1, 1, T>;
  if (taps == 2 && stride == 1 && !sums_taps) return convolve<pixels, 2, 1, T>;
  return nullptr;
}

}  // namespace

StripKernel<float> find_f32_strip(int pixels, int taps, int stride, bool sums_taps) {
  return (pixels == 4 ? choose<4, float> : choose<8, float>)(taps, stride, sums_taps);
}

StripKernel<Bf16> find_bf16_strip(int pixels, int taps, int stride, bool sums_taps) {
  return (pixels == 4 ? choose<4, Bf16> : choose<8, Bf16>)(taps, stride, sums_taps);
}

std::int64_t summed_at(std::int64_t channel, std::int64_t channels) {
  const std::int64_t whole = channels / lanes * lanes;
  return channel < whole ? channel : whole + channel - (channels - lanes);
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::backend::cpu::simd {

HWY_EXPORT(find_f32_strip);
HWY_EXPORT(find_bf16_strip);
HWY_EXPORT(summed_at);

template <>
StripKernel<float> find_strip_kernel(int pixels, int taps, int stride, bool sums_taps) {
  return HWY_DYNAMIC_DISPATCH(find_f32_strip)(pixels, taps, stride, sums_taps);
}

template <>
StripKernel<Bf16> find_strip_kernel(int pixels, int taps, int stride, bool sums_taps) {
  return HWY_DYNAMIC_DISPATCH(find_bf16_strip)(pixels, taps, stride, sums_taps);
}

std::int64_t summed_at(std::int64_t channel, std::int64_t channels) {
  return HWY_DYNAMIC_DISPATCH(summed_at)(channel, channels);
}

}  // namespace lockstep::backend::cpu::simd
#endif
