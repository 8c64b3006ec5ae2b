#pragma once

#include <cstdint>
#include <vector>

#include "data/image/orientation.hpp"

namespace lockstep::image {

/// How one axis is resampled: output i is the sum over t < taps of
/// `weights[i * taps + t] * input[first[i] + t]`. No tap lies outside the input.
struct Filter {
  std::int64_t taps = 0;
  std::vector<std::int64_t> first;  ///< never decreasing
  std::vector<float> weights;
};

/// A filter whose outputs share a span of the input evenly.
Filter triangle_filter(std::int64_t inputs, Span span, std::int64_t outputs);

}  // namespace lockstep::image
