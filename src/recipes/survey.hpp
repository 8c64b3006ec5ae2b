#pragma once

#include "lockstep/image.hpp"

namespace lockstep::recipes {

/// Images this small are symbols or thumbnails: too small for ImageNet's features, and perhaps not
/// the same thing when mirrored.
inline constexpr std::int64_t largest_thumbnail = 64;

/// What a few images from all over a set have in common.
struct Survey {
  explicit Survey(const data::Dataset& images);

  [[nodiscard]] bool are_thumbnails() const { return longest_side <= largest_thumbnail; }

  std::int64_t examples;
  Extent size;
  bool same_size = true;
  std::int64_t longest_side = 0;
  bool grey = true;
};

}  // namespace lockstep::recipes
