#pragma once

#include <string_view>

#include "lockstep/image.hpp"

namespace lockstep::image {

/// A stretch of one axis, in pixels. Pixel k reaches from k to k + 1.
struct Span {
  double begin = 0;
  double length = 0;
  bool operator==(const Span&) const = default;
};

/// A window of an image, and the size that it is to have.
struct CropResize {
  Span rows;
  Span columns;
  Extent size;
  bool operator==(const CropResize&) const = default;
};

/// All of an image, as it is.
inline CropResize whole_image(Extent size) {
  return {{0, static_cast<double>(size.height)}, {0, static_cast<double>(size.width)}, size};
}

inline Extent size_of(const Array& pixels) { return {pixels.shape()[0], pixels.shape()[1]}; }

/// What turns stored pixels upright: first the flips, then the exchange of the axes.
struct Orientation {
  bool flip_rows = false;     ///< the last row comes first
  bool flip_columns = false;  ///< the last column comes first
  bool transpose = false;
  bool operator==(const Orientation&) const = default;

  [[nodiscard]] Extent upright(Extent stored) const;
  /// Where a window of the upright image lies among the stored pixels.
  [[nodiscard]] CropResize to_stored(CropResize upright, Extent stored) const;
  /// Takes `[height, width]` or `[height, width, channels]` of any numeric dtype.
  [[nodiscard]] Array apply(const Array& pixels) const;
};

/// From the number that TIFF and EXIF have for it. Another number says nothing.
Orientation orientation_of(unsigned code);

/// From an EXIF block, with or without its leading "Exif". One that is damaged says nothing.
Orientation exif_orientation(std::string_view block);

}  // namespace lockstep::image
