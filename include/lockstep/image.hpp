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

/// The form in which a model wants its images.
struct Format {
  /// `{0, 0}` keeps the image's own size. Resizing is bilinear and antialiased.
  Extent size{};
  /// 1 for grey, 3 for RGB, 0 for whichever the image is. Alpha is dropped.
  int channels = 3;
  Fit fit = Fit::crop;
};

/// Reads a JPEG, PNG, WebP, BMP or GIF file, which is told by its bytes, and turns it upright.
Array read(const std::filesystem::path& path, const Format& format = {},
           Location where = Location::current());

/// Brings an image to a format. It may be pixels (`u8`, with or without a channel axis) or a
/// `bytes` scalar that holds a file's contents.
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
