#pragma once

#include <cmath>
#include <string_view>

#include "core/fail.hpp"

// Checks on a setting. Each refuses NaN, and what would be infinite in f32.
namespace lockstep {

inline void require_share(std::string_view name, double value) {
  if (!(value >= 0 && value <= 1)) fail("{} must be from 0 to 1, but is {}.", name, value);
}

inline void require_below_one(std::string_view name, double value) {
  if (!(value >= 0 && value < 1)) {
    fail("{} must be at least 0 and below 1, but is {}.", name, value);
  }
}

inline void require_not_negative(std::string_view name, double value) {
  if (!(value >= 0) || std::isinf(static_cast<float>(value))) {
    fail("{} must be finite and not negative, but is {}.", name, value);
  }
}

inline void require_positive(std::string_view name, double value) {
  if (const auto single = static_cast<float>(value); !(single > 0) || std::isinf(single)) {
    fail("{} must be finite and above 0, but is {}.", name, value);
  }
}

}  // namespace lockstep
