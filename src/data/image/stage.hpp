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

/// The mask of that name, which must be pixels of the image's size.
inline const Array& mask_in(const Arrays& example, const std::string& name, Extent size) {
  const Array& mask = example[name];
  if (!is_pixels(mask)) {
    fail("the mask \"{}\" must be pixels, but is {}.", name, to_string(type_of(mask)),
         Hint("Decode it first."));
  }
  if (mask.shape()[0] != size.height || mask.shape()[1] != size.width) {
    fail(ErrorKind::bad_data, "the mask \"{}\" is {}, but its image is {}x{}.", name,
         to_string(type_of(mask)), size.height, size.width, Hint("Give them one size."));
  }
  return mask;
}

/// A mask of some size, each of whose pixels is the old one's at the row-major position
/// `source_of(y, x)`, or 0 where that is negative.
inline Array picked_pixels(const Array& mask, Extent size, const auto& source_of) {
  Array result(mask.dtype(), mask.shape().with(0, size.height).with(1, size.width));
  const std::size_t pixel = mask.memory().size() / (mask.shape()[0] * mask.shape()[1]);
  const std::byte* const from = mask.memory().data();
  std::byte* to = result.mutable_memory().data();
  for (std::int64_t y = 0; y < size.height; ++y) {
    for (std::int64_t x = 0; x < size.width; ++x, to += pixel) {
      if (const std::int64_t at = source_of(y, x); at >= 0)
        std::copy_n(from + at * pixel, pixel, to);
    }
  }
  return result;
}

using PixelChange = std::function<Array(const Array&, Random&)>;

/// A stage that replaces a feature by `change(pixels, random)`. A mask, if one is named, is
/// replaced by what `change_mask` makes of it with the same draws.
inline data::RandomTransform pixel_stage(std::string feature, const char* name,
                                         PixelType pixel_type, PixelChange change,
                                         std::string mask = {}, PixelChange change_mask = {}) {
  return [feature = std::move(feature), name, pixel_type, change = std::move(change),
          mask = std::move(mask),
          change_mask = std::move(change_mask)](Arrays example, Random& random) {
    const Array image = example[feature];
    if (!is_pixels(image) || (pixel_type == PixelType::u8_only && image.dtype() != u8)) {
      fail("{} needs {}pixels, but \"{}\" is {}.", name,
           pixel_type == PixelType::u8_only ? "u8 " : "", feature, to_string(type_of(image)),
           Hint("Put it right after .map({}(\"{}\")).",
                in_language("image::decode", "image.decode"), feature));
    }
    if (!mask.empty()) {
      Random same = random;
      example.set(mask,
                  change_mask(mask_in(example, mask, {image.shape()[0], image.shape()[1]}), same));
    }
    example.set(feature, change(image, random));
    return example;
  };
}

}  // namespace lockstep::image
