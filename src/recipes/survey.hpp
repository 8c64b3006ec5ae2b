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
  /// The mean share of an image that a crop to these proportions keeps.
  [[nodiscard]] double kept_by_crop(Extent target) const;

  std::int64_t examples;
  Extent size;
  bool same_size = true;
  std::int64_t longest_side = 0;
  bool grey = true;
  /// Width by height, of each.
  std::vector<double> proportions;
  /// The usual one, unless that would lose most of what they show.
  image::Decoding decoding;
};

}  // namespace lockstep::recipes
