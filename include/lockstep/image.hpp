#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "lockstep/array.hpp"
#include "lockstep/data.hpp"

#pragma GCC visibility push(default)

/// An image is a `u8[height, width, channels]` array, grey or RGB.
namespace lockstep::image {

/// How an image is brought to a size of other proportions.
enum class Fit : std::uint8_t {
  crop,     ///< keep the proportions, and cut the overhang from both ends
  stretch,  ///< scale each axis on its own
  pad       ///< keep the proportions and the whole image, between black borders
};

/// What becomes of an alpha channel.
enum class Alpha : std::uint8_t {
  drop,   ///< transparent pixels have the colour that is stored for them
  white,  ///< the image lies on white
  black
};

/// How stored pixels become 8-bit grey or RGB.
struct Decoding {
  Alpha alpha = Alpha::drop;
  /// For 16-bit or float pixels, the values that become 0 and 255. Where they are equal, a file
  /// has the whole range of its integers, or for floats that from 0 to 1.
  double black = 0;
  double white = 0;
  bool operator==(const Decoding&) const = default;
};

/// The form in which a model wants its images.
struct Format {
  /// `{0, 0}` keeps the image's own size. Resizing is bilinear and antialiased.
  Extent size{};
  /// 1 for grey, 3 for RGB, 0 for whichever the image is.
  int channels = 3;
  Fit fit = Fit::crop;
  Decoding decoding{};
};

/// Reads a JPEG, PNG, WebP, BMP, GIF, TIFF or Netpbm file, which is told by its bytes, and turns it
/// upright.
Array read(const std::filesystem::path& path, const Format& format = {},
           Location where = Location::current());

/// Brings an image to a format. It may be pixels (`u8`, with or without a channel axis) or a
/// `bytes` scalar that holds a file's contents. `f32` pixels need the format's `black` and `white`.
Array convert(const Array& image, const Format& format = {}, Location where = Location::current());

/// A stage that applies `convert` to a feature.
data::Transform decode(std::string feature, const Format& format = {},
                       Location where = Location::current());

/// The window whose corner is at (`top`, `left`). Where it reaches past the image, it is black.
Array crop(const Array& image, std::int64_t top, std::int64_t left, Extent size,
           Location where = Location::current());

/// The contents of a file that holds these pixels. JPEG's quality goes from 1 to 100.
std::string encode_png(const Array& image, Location where = Location::current());
std::string encode_jpeg(const Array& image, int quality = 95, Location where = Location::current());

/// Writes a PNG or JPEG file, as the name's ending says.
void write(const std::filesystem::path& path, const Array& image,
           Location where = Location::current());

}  // namespace lockstep::image

#pragma GCC visibility pop
