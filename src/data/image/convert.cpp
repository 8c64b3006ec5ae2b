#include "data/image/convert.hpp"

#include <cmath>
#include <cstring>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "data/image/stage.hpp"
#include "io/file.hpp"
#include "io/text.hpp"

namespace lockstep::image {
namespace {

Decoded open_image(const Array& image, const CropChooser& choose_crop, bool takes_floats) {
  const Shape& shape = image.shape();
  if (image.dtype() == bytes && shape.rank() == 0) {
    return decode_file(image.values<std::string>()[0], choose_crop);
  }
  if ((image.dtype() == u8 || (image.dtype() == f32 && takes_floats)) && is_pixels(image) &&
      channels_of(image) <= 4) {
    return fully_decoded(image.reshape({shape[0], shape[1], channels_of(image)}), {}, choose_crop);
  }
  // Strings and bytes of another shape are a fault of this example, and other numbers the
  // program's.
  const bool could_be_one = image.dtype() == bytes || image.dtype() == u8;
  fail(could_be_one ? ErrorKind::bad_data : ErrorKind::wrong_type, "{} is not an image.",
       to_string(type_of(image)),
       Hint("Give u8[height, width, channels] with up to 4 channels, u8[height, width], or a "
            "file's contents as one string. Floats need the format's black and white."));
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

/// With `Fit::pad`, the size is that between the borders.
CropResize fitted(Extent own, const Format& format) {
  CropResize crop = whole_image(own);
  if (format.size == Extent{}) return crop;
  auto& [rows, columns, size] = crop;
  size = format.size;
  const bool is_wider = own.width * size.height > own.height * size.width;
  if (format.fit == Fit::crop) {
    Span& cut_axis = is_wider ? columns : rows;
    const double kept = is_wider ? rows.length * size.width / size.height
                                 : columns.length * size.height / size.width;
    cut_axis = {(cut_axis.length - kept) / 2, kept};
  } else if (format.fit == Fit::pad) {
    const double filled = is_wider ? rows.length * size.width / columns.length
                                   : columns.length * size.height / rows.length;
    (is_wider ? size.height : size.width) = std::max(std::llround(filled), 1LL);
  }
  return crop;
}

Array to_format(const Array& image, const Format& format) {
  Array pixels = decode_and_resize(
      image, [&](Extent own) { return fitted(own, format); }, format.channels, format.decoding);
  const Extent inner = size_of(pixels);
  if (format.size == Extent{} || format.size == inner) return pixels;
  return crop_pixels(pixels, (inner.height - format.size.height) / 2,
                     (inner.width - format.size.width) / 2, format.size);
}

}  // namespace

const Named<Fit>& fits() {
  static const Named<Fit> all = {{"crop", Fit::crop}, {"pad", Fit::pad}, {"stretch", Fit::stretch}};
  return all;
}

const Named<Alpha>& alphas() {
  static const Named<Alpha> all = {
      {"drop", Alpha::drop}, {"white", Alpha::white}, {"black", Alpha::black}};
  return all;
}

void check_format(const Format& format) {
  const auto [height, width] = format.size;
  if (format.size != Extent{} && (height < 1 || width < 1)) {
    fail("an image cannot have the size {}x{}.", height, width,
         Hint("Give a positive height and width."));
  }
  check_pixel_limit(height, width, ErrorKind::invalid_argument);
  if (!std::isfinite(format.decoding.white - format.decoding.black)) {
    fail("an image's black and white must be finite.");
  }
  if (format.channels != 0 && format.channels != 1 && format.channels != 3) {
    fail("an image cannot be given {} channels.", format.channels,
         Hint("Ask for 1 (grey), 3 (RGB) or 0 (its own)."));
  }
}

Array decode_and_resize(const Array& image, const CropChooser& choose_crop, int channels,
                        const Decoding& decoding) {
  const Decoded decoded = open_image(image, choose_crop, decoding.black != decoding.white);
  const int own = decoded.pixels.shape()[2] >= 3 ? 3 : 1;
  const int wanted = channels == 0 ? own : channels;
  // Resize as few channels, and turn as few pixels, as possible.
  const Array resized =
      resize(with_channels(to_levels(decoded, decoding), std::min(own, wanted)), decoded.crop);
  return with_channels(decoded.orientation.apply(resized), wanted);
}

PixelFacts facts_of(const Array& image) { return PixelFacts(open_image(image, whole_image, true)); }

Array crop_pixels(const Array& image, std::int64_t top, std::int64_t left, Extent size) {
  const Extent own = size_of(image);
  const std::int64_t pixel_size = channels_of(image) * element_size(image.dtype());
  Array result(image.dtype(), image.shape().with(0, size.height).with(1, size.width));
  if (top >= own.height || left >= own.width) return result;
  const std::byte* from = image.memory().data();
  std::byte* to = result.mutable_memory().data();
  const std::int64_t x = std::max<std::int64_t>(left, 0);
  const std::int64_t columns = std::min(left + size.width, own.width) - x;
  const std::int64_t bottom = std::min(top + size.height, own.height);
  for (std::int64_t y = std::max<std::int64_t>(top, 0); columns > 0 && y < bottom; ++y) {
    std::memcpy(to + ((y - top) * size.width + x - left) * pixel_size,
                from + (y * own.width + x) * pixel_size, columns * pixel_size);
  }
  return result;
}

Array read(const std::filesystem::path& path, const Format& format, Location where) {
  const CallSite site(where);
  check_format(format);
  const Array file = Array::scalar(io::read_file(path));
  const ErrorSubject subject(path.string());
  return to_format(file, format);
}

Array convert(const Array& image, const Format& format, Location where) {
  const CallSite site(where);
  check_format(format);
  return to_format(image, format);
}

data::Transform decode(std::string feature, const Format& format, Location where) {
  const CallSite site(where);
  check_format(format);
  return [feature = std::move(feature), format](Arrays example) {
    example.set(feature, to_format(example[feature], format));
    return example;
  };
}

Array crop(const Array& image, std::int64_t top, std::int64_t left, Extent size, Location where) {
  const CallSite site(where);
  if (size.height < 1 || size.width < 1)
    fail("cannot crop an image to {}x{}.", size.height, size.width);
  check_pixel_limit(size.height, size.width, ErrorKind::invalid_argument);
  return crop_pixels(is_pixels(image) ? image : to_format(image, {.channels = 0}), top, left, size);
}

std::string encode_png(const Array& image, Location where) {
  const CallSite site(where);
  return write_png(to_format(image, {.channels = 0}));
}

std::string encode_jpeg(const Array& image, int quality, Location where) {
  const CallSite site(where);
  check_range("a JPEG's quality", quality, 1, 100);
  return write_jpeg(to_format(image, {.channels = 0}), quality);
}

void write(const std::filesystem::path& path, const Array& image, Location where) {
  const CallSite site(where);
  const std::string ending = io::lower_case(path.extension().string());
  if (ending != ".png" && ending != ".jpg" && ending != ".jpeg") {
    fail("cannot tell which format {} is to have.", Subject(path.string()),
         Hint("End its name in .png or .jpg."));
  }
  io::write_file(path, ending == ".png" ? encode_png(image) : encode_jpeg(image));
}

}  // namespace lockstep::image
