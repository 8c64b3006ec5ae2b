#include "models/scaling.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "nn/require.hpp"

namespace lockstep::models {

void Scaling::validate() const {
  const auto is_finite = [](double value) { return std::isfinite(static_cast<float>(value)); };
  if (mean.size() != 3 || deviation.size() != 3 || !std::ranges::all_of(mean, is_finite)) {
    fail("the pixels' mean and deviation must be three finite numbers each, but are {} and {}.",
         mean, deviation);
  }
  for (const double each : deviation) require_positive("the pixels' deviation", each);
}

}  // namespace lockstep::models
