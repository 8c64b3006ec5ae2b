#include <cstring>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "data/image/codecs.hpp"
#include "lockstep/image.hpp"

namespace lockstep::image {
namespace {

constexpr std::int64_t most_padding = 1 << 20;

/// The pixels of an image of any numeric dtype, as rows of bytes.
struct Pixels {
  Pixels(const Array& image, const std::string& feature, std::string_view stage) {
    const int rank = image.shape().rank();
    if (image.dtype() == bytes || rank < 2 || rank > 3 || image.elements() == 0) {
      fail("{0} needs pixels, but \"{1}\" is {2}.\n  Put .map(image::decode(\"{1}\")) before it.",
           stage, feature, to_string(type_of(image)));
    }
    top = image.memory().data();
    height = image.shape()[0];
    width = image.shape()[1];
    pixel_size = std::ssize(image.memory()) / (height * width);
  }

  [[nodiscard]] const std::byte* at(std::int64_t y, std::int64_t x) const {
    return top + (y * width + x) * pixel_size;
  }

  const std::byte* top;
  std::int64_t height;
  std::int64_t width;
  std::int64_t pixel_size;  ///< in bytes
};

/// A `pixel_size` that is a compile-time constant turns each memcpy into a move or two.
template <class PixelSize>
void copy_mirrored(const Pixels& from, PixelSize pixel_size, std::byte* to) {
  const std::int64_t width = from.width;
  for (std::int64_t y = 0; y < from.height; ++y) {
    const std::byte* row = from.at(y, 0);
    for (std::int64_t x = width - 1; x >= 0; --x, to += pixel_size) {
      std::memcpy(to, row + x * pixel_size, pixel_size);
    }
  }
}

Array mirror(const Array& image, const Pixels& from) {
  Array result(image.dtype(), image.shape());
  std::byte* to = result.mutable_memory().data();
  switch (from.pixel_size) {
    case 1: copy_mirrored(from, std::integral_constant<int, 1>(), to); break;
    case 3: copy_mirrored(from, std::integral_constant<int, 3>(), to); break;
    default: copy_mirrored(from, from.pixel_size, to);
  }
  return result;
}

/// The window whose corner is at (`top`, `left`). What lies outside the image is black.
Array cut(const Array& image, const Pixels& from, std::int64_t top, std::int64_t left, Size size) {
  std::vector<std::int64_t> dims = image.shape().dims();
  dims[0] = size.height;
  dims[1] = size.width;
  Array result(image.dtype(), std::move(dims));
  std::byte* to = result.mutable_memory().data();
  const std::int64_t x = std::max<std::int64_t>(left, 0);
  const std::int64_t columns = std::min(left + size.width, from.width) - x;
  const std::int64_t bottom = std::min(top + size.height, from.height);
  for (std::int64_t y = std::max<std::int64_t>(top, 0); columns > 0 && y < bottom; ++y) {
    std::memcpy(to + ((y - top) * size.width + x - left) * from.pixel_size, from.at(y, x),
                columns * from.pixel_size);
  }
  return result;
}

void check_crop(const CropOptions& options) {
  const auto [height, width] = options.size;
  if (options.size != Size{} && (height < 1 || width < 1)) {
    fail("cannot crop an image to {}x{}.\n  Give a positive height and width.", height, width);
  }
  check_pixel_limit(height, width);
  if (options.padding < 0 || options.padding > most_padding) {
    fail("a crop's padding must be from 0 to {}, but is {}.", with_commas(most_padding),
         options.padding);
  }
}

}  // namespace

data::RandomTransform random_flip(std::string feature) {
  return [feature = std::move(feature)](Arrays example, Random& random) {
    const Array& image = example[feature];
    const Pixels pixels(image, feature, "random_flip");
    if (random.below(2) == 1) example.set(feature, mirror(image, pixels));
    return example;
  };
}

data::RandomTransform random_crop(std::string feature, const CropOptions& options, Location where) {
  const CallSite site(where);
  check_crop(options);
  return [feature = std::move(feature), options](Arrays example, Random& random) {
    const Array& image = example[feature];
    const Pixels pixels(image, feature, "random_crop");
    const Size size = options.size == Size{} ? Size{pixels.height, pixels.width} : options.size;
    const std::int64_t spare_rows = pixels.height + 2 * options.padding - size.height;
    const std::int64_t spare_columns = pixels.width + 2 * options.padding - size.width;
    if (spare_rows < 0 || spare_columns < 0) {
      fail(
          "cannot cut {}x{} from an image of {}x{} with a padding of {}.\n"
          "  Decode it to a larger size, or add padding.",
          size.height, size.width, pixels.height, pixels.width, options.padding);
    }
    const std::int64_t top = random.below(spare_rows + 1) - options.padding;
    const std::int64_t left = random.below(spare_columns + 1) - options.padding;
    example.set(feature, cut(image, pixels, top, left, size));
    return example;
  };
}

}  // namespace lockstep::image
