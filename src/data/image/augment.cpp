// Augmentations that move whole pixels, or choose a window.
#include "lockstep/augment.hpp"

#include <cmath>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/image/convert.hpp"
#include "data/image/stage.hpp"

namespace lockstep::image {
namespace {

constexpr std::int64_t most_padding = 1 << 20;

/// A window of random area and proportions that fits in the image.
CropResize random_window(Extent image, const ResizedCropOptions& options, Random& random) {
  const auto [all_rows, all_columns, ignored] = whole_image(image);
  const double proportions = static_cast<double>(options.size.width) / options.size.height;
  // The largest window of the result's proportions serves where no draw fits.
  double height = std::min(all_rows.length, all_columns.length / proportions);
  double width = height * proportions;
  for (int tries = 0; tries < 10; ++tries) {
    const double area = all_rows.length * all_columns.length * random.uniform(options.min_area, 1);
    const double ratio = proportions * std::pow(options.max_stretch, random.uniform(-1, 1));
    if (std::sqrt(area / ratio) <= all_rows.length &&
        std::sqrt(area * ratio) <= all_columns.length) {
      height = std::sqrt(area / ratio);
      width = std::sqrt(area * ratio);
      break;
    }
  }
  return {{random.uniform(0, all_rows.length - height), height},
          {random.uniform(0, all_columns.length - width), width},
          options.size};
}

Array nearest_window(const Array& mask, const CropResize& window) {
  const auto nearest = [](Span span, std::int64_t at, std::int64_t count, std::int64_t length) {
    const double place =
        span.begin + span.length * (static_cast<double>(at) + 0.5) / static_cast<double>(count);
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(place), 0, length - 1);
  };
  const Extent own = size_of(mask);
  return picked_pixels(mask, window.size, [&](std::int64_t y, std::int64_t x) {
    return nearest(window.rows, y, window.size.height, own.height) * own.width +
           nearest(window.columns, x, window.size.width, own.width);
  });
}

}  // namespace

data::RandomTransform random_flip(std::string feature, FlipOptions options) {
  const auto change = [options](const Array& image, Random& random) {
    const bool columns = random.below(2) == 1 && options.horizontal;
    const bool rows = random.below(2) == 1 && options.vertical;
    return Orientation{.flip_rows = rows, .flip_columns = columns}.apply(image);
  };
  return pixel_stage(std::move(feature), "random_flip", PixelType::any_numbers, change,
                     std::move(options.mask), change);
}

data::RandomTransform random_crop(std::string feature, const CropOptions& options, Location where) {
  const CallSite site(where);
  check_format({.size = options.size});
  check_range("a crop's padding", static_cast<double>(options.padding), 0, most_padding);
  const auto change = [options](const Array& image, Random& random) {
    const Extent own = size_of(image);
    const Extent size = options.size == Extent{} ? own : options.size;
    const std::int64_t spare_rows = own.height + 2 * options.padding - size.height;
    const std::int64_t spare_columns = own.width + 2 * options.padding - size.width;
    if (spare_rows < 0 || spare_columns < 0) {
      fail(ErrorKind::bad_data, "cannot cut {}x{} from an image of {}x{} with a padding of {}.",
           size.height, size.width, own.height, own.width, options.padding,
           Hint("Decode it to a larger size, or add padding."));
    }
    const std::int64_t top = random.below(spare_rows + 1) - options.padding;
    const std::int64_t left = random.below(spare_columns + 1) - options.padding;
    return crop_pixels(image, top, left, size);
  };
  return pixel_stage(std::move(feature), "random_crop", PixelType::any_numbers, change,
                     options.mask, change);
}

data::RandomTransform random_resized_crop(std::string feature, const ResizedCropOptions& options,
                                          Location where) {
  const CallSite site(where);
  if (options.size == Extent{})
    fail("random_resized_crop needs a size, as in {{.size = {{224, 224}}}}.");
  check_format({options.size, options.channels, Fit::crop, options.decoding});
  check_range("min_area", options.min_area, 1e-4, 1);
  check_range("max_stretch", options.max_stretch, 1, 100);
  return [feature = std::move(feature), options](Arrays example, Random& random) {
    Extent whole;
    CropResize window;
    const auto choose_crop = [&](Extent image) {
      whole = image;
      return window = random_window(image, options, random);
    };
    example.set(feature, decode_and_resize(example[feature], choose_crop, options.channels,
                                           options.decoding));
    if (!options.mask.empty())
      example.set(options.mask, nearest_window(mask_in(example, options.mask, whole), window));
    return example;
  };
}

data::RandomTransform random_cutout(std::string feature, const CutoutOptions& options,
                                    Location where) {
  const CallSite site(where);
  check_range("a cutout's size", options.size, 0, 1);
  check_range("a cutout's probability", options.probability, 0, 1);
  const auto change = [options](Array image, Random& random) {
    if (random.uniform() >= options.probability) return image;
    const auto random_interval = [&](std::int64_t size) {
      const std::int64_t length = std::llround(options.size * size);
      const std::int64_t begin = random.below(size) - length / 2;
      return std::pair(std::max<std::int64_t>(begin, 0), std::min(begin + length, size));
    };
    const Extent size = size_of(image);
    const auto [top, bottom] = random_interval(size.height);
    const auto [left, right] = random_interval(size.width);
    const std::int64_t channels = channels_of(image);
    std::uint8_t* levels = image.mutable_values<std::uint8_t>().data();
    for (std::int64_t y = top; y < bottom; ++y) {
      std::fill_n(levels + (y * size.width + left) * channels, (right - left) * channels,
                  options.level);
    }
    return image;
  };
  return pixel_stage(std::move(feature), "random_cutout", PixelType::u8_only, change);
}

}  // namespace lockstep::image
