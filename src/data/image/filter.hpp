#pragma once

#include <cstdint>
#include <vector>

namespace lockstep::image {

/// How one axis is resampled: output i is the sum over t < taps of
/// `weights[i * taps + t] * input[first[i] + t]`. No tap lies outside the input.
struct Filter {
  std::int64_t taps = 0;
  std::vector<std::int64_t> first;  ///< never decreasing
  std::vector<float> weights;
};

/// A filter whose outputs lie `step` input pixels apart, centred on the input.
Filter triangle_filter(std::int64_t inputs, std::int64_t outputs, double step);

}  // namespace lockstep::image
