#pragma once

#include <cstdint>
#include <string_view>

#include "lockstep/array.hpp"

/// Decoders give `u8[height, width, 1 or 3]`. Their errors do not say where the file came from.
namespace lockstep::image {

/// Whether bytes start as an image file does, in a format that can be decoded or not.
bool is_encoded(std::string_view file);

/// Decodes a file in whichever format its bytes say.
Array decode_file(std::string_view file);

Array decode_jpeg(std::string_view file);
Array decode_png(std::string_view file);

/// A black image. One past the limit on pixels is an error, before any allocation.
Array blank(std::int64_t height, std::int64_t width, std::int64_t channels);

/// The check that `blank` makes.
void check_pixel_limit(std::int64_t height, std::int64_t width);

}  // namespace lockstep::image
