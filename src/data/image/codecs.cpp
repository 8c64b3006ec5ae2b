#include "data/image/codecs.hpp"

#include "core/fail.hpp"
#include "io/foreign_formats.hpp"

namespace lockstep::image {
namespace {

using namespace std::string_view_literals;

/// Above the 108 megapixels of a phone's camera.
constexpr std::int64_t most_pixels = 1 << 27;

Hint replace_or_skip() {
  return Hint("Replace or remove the image, or pass {}.", OptionName("skip_bad_records"));
}

struct Codec {
  std::string_view name;
  std::string_view signature;  ///< "?" stands for any byte
  /// Null for a format that is only recognised.
  Decoded (*decode)(std::string_view file, const CropChooser& choose_crop);
};

constexpr Codec codecs[] = {
    {"JPEG", "\xff\xd8\xff", decode_jpeg},   {"PNG", "\x89PNG", decode_png},
    {"WebP", "RIFF????WEBP", decode_webp},   {"GIF", "GIF8?a", decode_gif},
    {"BMP", "BM????\0\0\0\0"sv, decode_bmp}, {"TIFF", "II*\0"sv, decode_tiff},
    {"TIFF", "MM\0*"sv, decode_tiff},        {"TIFF", "II+\0\x08\0"sv, decode_tiff},
    {"TIFF", "MM\0+\0\x08"sv, decode_tiff},  {"HEIC", "????ftyphei", nullptr},
    {"AVIF", "????ftypavi", nullptr},
};

constexpr Codec netpbm = {"Netpbm", "", decode_netpbm};

const Codec* find_codec(std::string_view file) {
  if (is_netpbm(file)) return &netpbm;
  for (const Codec& codec : codecs) {
    if (std::ranges::equal(codec.signature, file.substr(0, codec.signature.size()),
                           [](char wanted, char got) { return wanted == '?' || wanted == got; })) {
      return &codec;
    }
  }
  return nullptr;
}

}  // namespace

bool is_encoded(std::string_view file) { return find_codec(file) != nullptr; }

Decoded decode_file(std::string_view file, const CropChooser& choose_crop) {
  const Codec* codec = find_codec(file);
  if (codec == nullptr) {
    const std::string problem =
        fmt::format("these {} bytes are not a JPEG, PNG, WebP, BMP, GIF, TIFF or Netpbm image.",
                    with_commas(std::ssize(file)));
    io::refuse_foreign_format(problem + " This", file);
    fail(ErrorKind::bad_data, "{}", problem, replace_or_skip());
  }
  if (codec->decode == nullptr) {
    fail(ErrorKind::bad_data, "{} images are not read.", codec->name,
         Hint("Convert it to JPEG or PNG."));
  }
  return codec->decode(file, choose_crop);
}

Decoded fully_decoded(Array pixels, Orientation orientation, const CropChooser& choose_crop,
                      double greatest) {
  const Extent stored = size_of(pixels);
  return {std::move(pixels), orientation,
          orientation.to_stored(choose_crop(orientation.upright(stored)), stored), greatest};
}

void fail_broken(std::string_view format, std::string_view cause) {
  fail(ErrorKind::bad_data, "the {} image is broken: {}.", format, cause, replace_or_skip());
}

void check_pixel_limit(std::int64_t height, std::int64_t width, ErrorKind kind) {
  if (height > most_pixels || width > most_pixels || height * width > most_pixels) {
    fail(kind, "an image of {}x{} is past the limit of {} pixels.", height, width,
         with_commas(most_pixels), Hint("Make it smaller."));
  }
}

Array blank(std::int64_t height, std::int64_t width, std::int64_t channels, DType dtype) {
  check_pixel_limit(height, width);
  return {dtype, Shape{height, width, channels}};
}

}  // namespace lockstep::image
