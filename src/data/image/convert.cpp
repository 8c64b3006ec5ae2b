#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "data/image/codecs.hpp"
#include "data/image/resize.hpp"
#include "io/file.hpp"
#include "lockstep/image.hpp"

namespace lockstep::image {
namespace {

void check_format(const Format& format) {
  const auto [height, width] = format.size;
  if (format.size != Size{} && (height < 1 || width < 1)) {
    fail("cannot resize an image to {}x{}.\n  Give a positive height and width.", height, width);
  }
  check_pixel_limit(height, width);
  if (format.channels != 0 && format.channels != 1 && format.channels != 3) {
    fail("an image cannot be given {} channels.\n  Ask for 1 (grey), 3 (RGB) or 0 (its own).",
         format.channels);
  }
}

/// With 1 to 4 channels: grey or RGB, perhaps with alpha.
Array to_pixels(const Array& image) {
  const Shape& shape = image.shape();
  if (image.dtype() == bytes && shape.rank() == 0)
    return decode_file(image.values<std::string>()[0]);
  if (image.dtype() == u8 && image.elements() > 0) {
    if (shape.rank() == 2) return image.reshape({shape[0], shape[1], 1});
    if (shape.rank() == 3 && shape[2] <= 4) return image;
  }
  fail(
      "{} is not an image.\n  Give u8[height, width, channels] with up to 4 channels, "
      "u8[height, width], or a file's contents as one string.",
      to_string(type_of(image)));
}

/// Drops any alpha, and leaves 1 or 3 channels.
Array with_channels(Array pixels, std::int64_t channels) {
  const std::int64_t had = pixels.shape()[2];
  if (had == channels) return pixels;
  Array result(u8, pixels.shape().with(2, channels));
  const auto from = pixels.values<std::uint8_t>();
  std::uint8_t* to = result.mutable_values<std::uint8_t>().data();
  const std::size_t step = had >= 3 ? 1 : 0;  // a grey level serves as red, green and blue
  for (std::size_t i = 0; i < from.size(); i += had) {
    const std::uint8_t red = from[i];
    const std::uint8_t green = from[i + step];
    const std::uint8_t blue = from[i + 2 * step];
    if (channels == 1) {
      *to++ = (19'595 * red + 38'470 * green + 7'471 * blue + 32'768) >> 16;  // ITU-R 601 luma
    } else {
      *to++ = red;
      *to++ = green;
      *to++ = blue;
    }
  }
  return result;
}

Array to_format(Array pixels, const Format& format) {
  const int own = pixels.shape()[2] >= 3 ? 3 : 1;
  const int wanted = format.channels == 0 ? own : format.channels;
  // Resize as few channels as possible.
  pixels = with_channels(std::move(pixels), std::min(own, wanted));
  if (format.size != Size{} && format.size != Size{pixels.shape()[0], pixels.shape()[1]}) {
    pixels = resize(pixels, format.size, format.fit);
  }
  return with_channels(std::move(pixels), wanted);
}

}  // namespace

Array read(const std::filesystem::path& path, const Format& format, Location where) {
  const CallSite site(where);
  check_format(format);
  const std::string file = io::read_file(path);
  try {
    return to_format(decode_file(file), format);
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.message());
  }
}

Array convert(const Array& image, const Format& format, Location where) {
  const CallSite site(where);
  check_format(format);
  return to_format(to_pixels(image), format);
}

data::Transform decode(std::string feature, const Format& format, Location where) {
  const CallSite site(where);
  check_format(format);
  return [feature = std::move(feature), format](Arrays example) {
    example.set(feature, to_format(to_pixels(example[feature]), format));
    return example;
  };
}

}  // namespace lockstep::image
