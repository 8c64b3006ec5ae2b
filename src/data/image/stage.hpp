#pragma once

#include "core/fail.hpp"
#include "core/types.hpp"
#include "lockstep/image.hpp"

/// What the augmentations share.
namespace lockstep::image {

enum class PixelType : std::uint8_t { any_numbers, u8_only };

inline std::int64_t channels_of(const Array& image) {
  return image.shape().rank() == 2 ? 1 : image.shape()[2];
}

inline bool is_pixels(const Array& image) {
  const int rank = image.shape().rank();
  return image.dtype() != bytes && rank >= 2 && rank <= 3 && image.elements() > 0;
}

inline void check_range(std::string_view what, double value, double low, double high) {
  if (!(value >= low && value <= high)) {
    fail("{} must be from {} to {}, but is {}.", what, low, high, value);
  }
}

/// A stage that replaces a feature by `change(pixels, random)`.
inline data::RandomTransform pixel_stage(std::string feature, const char* name,
                                         PixelType pixel_type,
                                         std::function<Array(const Array&, Random&)> change) {
  return [feature = std::move(feature), name, pixel_type, change = std::move(change)](
             Arrays example, Random& random) {
    const Array& image = example[feature];
    if (!is_pixels(image) || (pixel_type == PixelType::u8_only && image.dtype() != u8)) {
      fail("{} needs {}pixels, but \"{}\" is {}.", name,
           pixel_type == PixelType::u8_only ? "u8 " : "", feature, to_string(type_of(image)),
           Hint("Put it right after .map(image::decode(\"{}\")).", feature));
    }
    example.set(feature, change(image, random));
    return example;
  };
}

}  // namespace lockstep::image
