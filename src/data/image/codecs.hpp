#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "data/image/resize.hpp"

/// Decoders give `[height, width, 1 to 4]`, as `u8` or, from more than 8 bits, as `f32`. Their
/// errors do not say where the file came from.
namespace lockstep::image {

/// Given an upright image's size, says what is wanted of it.
using CropChooser = std::function<CropResize(Extent upright)>;

struct Decoded {
  /// As the file stores them, and perhaps only as much as the crop needs.
  Array pixels;
  Orientation orientation{};
  /// In the coordinates of `pixels`.
  CropResize crop{};
  /// For `f32` pixels: the greatest integer that the file could hold, or 0 if it holds floats.
  double greatest = 0;
};

/// Whether bytes start as an image file does, in a format that can be decoded or not.
bool is_encoded(std::string_view file);

/// Decodes a file in whichever format its bytes say.
Decoded decode_file(std::string_view file, const CropChooser& choose_crop);

Decoded decode_jpeg(std::string_view file, const CropChooser& choose_crop);
Decoded decode_png(std::string_view file, const CropChooser& choose_crop);
Decoded decode_webp(std::string_view file, const CropChooser& choose_crop);
Decoded decode_gif(std::string_view file, const CropChooser& choose_crop);
Decoded decode_bmp(std::string_view stored, const CropChooser& choose_crop);
Decoded decode_tiff(std::string_view file, const CropChooser& choose_crop);
Decoded decode_netpbm(std::string_view file, const CropChooser& choose_crop);

/// Its signature is too short to go by, so this reads on to the size.
bool is_netpbm(std::string_view file);

/// For a decoder that always gives all pixels.
Decoded fully_decoded(Array pixels, Orientation orientation, const CropChooser& choose_crop,
                      double greatest = 0);

/// These take 1 or 3 channels.
std::string write_jpeg(const Array& pixels, int quality);
std::string write_png(const Array& pixels);

[[noreturn]] void fail_broken(std::string_view format, std::string_view cause);

/// A black image. One past the limit on pixels is an error, before any allocation.
Array blank(std::int64_t height, std::int64_t width, std::int64_t channels, DType dtype = u8);

/// The check that `blank` makes. A size that a program asks for is an `invalid_argument`.
void check_pixel_limit(std::int64_t height, std::int64_t width,
                       ErrorKind kind = ErrorKind::bad_data);

}  // namespace lockstep::image
