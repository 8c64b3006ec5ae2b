#pragma once

#include "lockstep/image.hpp"

namespace lockstep::image {

/// Resizes `u8[height, width, 1 or 3]` as Pillow's BILINEAR does: by a triangle filter that widens
/// as the image shrinks, so that every pixel counts.
Array resize(const Array& pixels, Size size, Fit fit);

}  // namespace lockstep::image
