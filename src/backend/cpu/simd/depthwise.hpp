#pragma once

#include <cstdint>

#include "backend/cpu/simd/bf16.hpp"

namespace lockstep::backend::cpu::simd {

struct StripLimits {
  static constexpr int most_pixels = 8;
  static constexpr int most_taps = 7;
  static constexpr int most_stride = 2;
  /// The pixels of one input row under a strip.
  static constexpr int most_reach = (most_pixels - 1) * most_stride + most_taps;
};

/// A few neighbouring pixels of one output row of a depthwise convolution, in all channels. `T` is
/// `float` or `Bf16`.
template <class T>
struct Strip : StripLimits {
  /// At least `widest`.
  std::int64_t channels;
  /// How many of the kernel's rows lie inside the image.
  int rows;
  /// For each of those, the input's pixels; one outside the image points at zeros.
  const T* inputs[most_taps][most_reach];
  /// And its taps. For the kernel's gradient these are sums, laid out as `summed_at` says.
  float* taps[most_taps][most_taps];
  /// The output's pixels, or their gradients.
  T* outputs[most_pixels];
};

template <class T>
using StripKernel = void (*)(const Strip<T>& strip);

/// For a strip of 4 or 8 pixels, `stride` apart in the input, under a kernel that is `taps` wide.
/// With `sums_taps` it adds to the kernel's gradient. Null if there is none for this geometry.
template <class T>
StripKernel<T> find_strip_kernel(int pixels, int taps, int stride, bool sums_taps);

/// The last vector of channels overlaps the one before it. Its sums lie apart, and so take up to
/// `widest` floats more than there are channels. This gives the place of a channel's sum.
std::int64_t summed_at(std::int64_t channel, std::int64_t channels);

}  // namespace lockstep::backend::cpu::simd
