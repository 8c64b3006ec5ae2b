#include "data/image/filter.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::image {

Filter triangle_filter(std::int64_t inputs, Span span, std::int64_t outputs) {
  const double step = span.length / outputs;
  const double radius = std::max(step, 1.0);
  // In these coordinates, input pixel k has its centre at k.
  const double first_centre = span.begin + (step - 1) / 2;
  const std::int64_t taps = std::min(inputs, static_cast<std::int64_t>(std::ceil(2 * radius)));
  Filter filter{taps, std::vector<std::int64_t>(outputs), std::vector<float>(outputs * taps)};
  for (std::int64_t i = 0; i < outputs; ++i) {
    const double centre = first_centre + i * step;
    const auto nearest_inside = static_cast<std::int64_t>(std::floor(centre - radius)) + 1;
    const std::int64_t first = std::clamp<std::int64_t>(nearest_inside, 0, inputs - taps);
    const auto height = [&](std::int64_t tap) {
      return std::max(0.0, radius - std::abs(first + tap - centre));
    };
    double total = 0;
    for (std::int64_t tap = 0; tap < taps; ++tap) total += height(tap);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      filter.weights[i * taps + tap] = static_cast<float>(height(tap) / total);
    }
    filter.first[i] = first;
  }
  return filter;
}

}  // namespace lockstep::image
