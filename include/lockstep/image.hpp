#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "lockstep/array.hpp"
#include "lockstep/data.hpp"

/// An image is a `u8[height, width, channels]` array, grey or RGB.
namespace lockstep::image {

struct Size {
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool operator==(const Size&) const = default;
};

/// How an image is brought to a size of other proportions.
enum class Fit : std::uint8_t {
  crop,    ///< keep the proportions, and cut the overhang from both ends
  stretch  ///< scale each axis on its own
};

/// The form in which a model wants its images.
struct Format {
  /// `{0, 0}` keeps the image's own size. Resizing is bilinear and antialiased.
  Size size{};
  /// 1 for grey, 3 for RGB, 0 for whichever the image is. Alpha is dropped.
  int channels = 3;
  Fit fit = Fit::crop;
};

/// Reads a JPEG or PNG file, which is told by its bytes.
Array read(const std::filesystem::path& path, const Format& format = {},
           Location where = Location::current());

/// Brings an image to a format. It may be pixels (`u8`, with or without a channel axis) or a
/// `bytes` scalar that holds a file's contents.
Array convert(const Array& image, const Format& format = {}, Location where = Location::current());

/// A stage that applies `convert` to a feature.
data::Transform decode(std::string feature, const Format& format = {},
                       Location where = Location::current());

/// A stage that mirrors half of the images from left to right.
data::RandomTransform random_flip(std::string feature);

struct CropOptions {
  /// `{0, 0}` is the image's own size.
  Size size{};
  /// Black pixels added on each side first.
  std::int64_t padding = 0;
};

/// A stage that cuts a window from a random place.
data::RandomTransform random_crop(std::string feature, const CropOptions& options,
                                  Location where = Location::current());

}  // namespace lockstep::image
