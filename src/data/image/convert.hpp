#pragma once

#include "data/image/codecs.hpp"

namespace lockstep::image {

/// Fails for a size or a number of channels that no image can have.
void check_format(const Format& format);

/// A window of an encoded image or of pixels, upright, resized, and with channels as in Format.
Array decode_and_resize(const Array& image, const CropChooser& choose_crop, int channels);

/// `image::crop`, for an image that is known to be numeric and to have 2 or 3 axes.
Array crop_pixels(const Array& image, std::int64_t top, std::int64_t left, Extent size);

}  // namespace lockstep::image
