#pragma once

#include <cstdint>
#include <string>

#include "lockstep/image.hpp"

#pragma GCC visibility push(default)

// Stages for `Dataset::map` that change an image at random. Each draws anew for every example and
// pass. Except for `random_resized_crop`, they come after `image::decode`.
//
// Those that move pixels take a `mask`: a feature of the image's height and width, and of any
// numeric dtype, that moves with it. Its values are never blended, and black fill gives it 0.
namespace lockstep::image {

/// For `random_flip`.
struct FlipOptions {
  bool horizontal = true;
  bool vertical = false;
  std::string mask{};
};

/// Mirrors half of the images, on each axis that is asked for.
data::RandomTransform random_flip(std::string feature, FlipOptions options = {});

/// For `random_crop`.
struct CropOptions {
  /// `{0, 0}` is the image's own size.
  Extent size{};
  /// Black pixels added on each side first.
  std::int64_t padding = 0;
  std::string mask{};
};

/// Cuts a window from a random place.
data::RandomTransform random_crop(std::string feature, const CropOptions& options,
                                  Location where = Location::current());

/// For `random_resized_crop`.
struct ResizedCropOptions {
  /// The result's size, which must be given.
  Extent size{};
  /// As in Format.
  int channels = 3;
  /// The window covers from this share of the image up to all of it.
  double min_area = 0.08;
  /// The window is up to this many times too wide or too tall for `size`.
  double max_stretch = 4.0 / 3;
  Decoding decoding{};
  std::string mask{};
};

/// Resizes a window of random area, proportions and place. Use it in place of `image::decode`: it
/// takes encoded images too, and decodes no more than it needs.
data::RandomTransform random_resized_crop(std::string feature, const ResizedCropOptions& options,
                                          Location where = Location::current());

/// What shows where an image has been moved away.
enum class Fill : std::uint8_t {
  reflect,  ///< its mirror image
  nearest,  ///< the pixel at its edge
  black
};

/// Each amount is drawn evenly between minus and plus the limit given here.
struct AffineOptions {
  /// In degrees.
  double rotation = 0;
  /// In degrees, along the rows.
  double shear = 0;
  /// As a share of the height and of the width.
  double shift = 0;
  /// As a share of the size.
  double zoom = 0;
  Fill fill = Fill::reflect;
  std::string mask{};
};

/// Rotates, shears, shifts and zooms about the centre, in one bilinear resampling.
data::RandomTransform random_affine(std::string feature, const AffineOptions& options,
                                    Location where = Location::current());

/// For `random_color`.
struct ColorOptions {
  /// Each is scaled by a factor from 1 - limit to 1 + limit, in this order.
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  /// The most that colours turn about the grey axis, either way, as a share of a full turn.
  double hue = 0;
};

/// Colour jitter. A grey image has no saturation or hue to change.
data::RandomTransform random_color(std::string feature, const ColorOptions& options,
                                   Location where = Location::current());

/// For `random_cutout`.
struct CutoutOptions {
  /// The hole's sides, as a share of the image's.
  double size = 0.5;
  /// The share of images that get one.
  double probability = 1;
  /// From black at 0 to white at 255.
  std::uint8_t level = 128;
};

/// Paints a rectangle over with one grey level. Its centre may lie anywhere in the image.
data::RandomTransform random_cutout(std::string feature, const CutoutOptions& options = {},
                                    Location where = Location::current());

}  // namespace lockstep::image

#pragma GCC visibility pop
