#pragma once

#include "data/image/levels.hpp"

namespace lockstep::image {

/// By the names that options and files have for them.
const Named<Fit>& fits();
const Named<Alpha>& alphas();

/// Fails for a size or a number of channels that no image can have.
void check_format(const Format& format);

/// A window of an encoded image or of pixels, upright, resized, and with channels as in Format.
Array decode_and_resize(const Array& image, const CropChooser& choose_crop, int channels,
                        const Decoding& decoding);

/// Of an encoded image, or of pixels, which may be `f32`.
PixelFacts facts_of(const Array& image);

/// Lets `convert` take `f32` pixels, for a caller that has no use for their levels.
inline constexpr Decoding any_decoding{.white = 1};

/// `image::crop`, for an image that is known to be numeric and to have 2 or 3 axes.
Array crop_pixels(const Array& image, std::int64_t top, std::int64_t left, Extent size);

}  // namespace lockstep::image
