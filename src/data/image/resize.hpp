#pragma once

#include "data/image/orientation.hpp"

namespace lockstep::image {

/// Resamples a window of `u8[height, width, 1 or 3]` as Pillow's BILINEAR does: by a triangle
/// filter that widens as the image shrinks, so that every pixel counts.
Array resize(const Array& pixels, const CropResize& crop);

}  // namespace lockstep::image
