#include <cmath>
#include <numbers>

#include "core/call_site.hpp"
#include "data/image/orientation.hpp"
#include "data/image/stage.hpp"
#include "lockstep/augment.hpp"

namespace lockstep::image {
namespace {

/// Places in the source are in fixed point, with a pixel's centre at each whole number.
constexpr int fraction_bits = 24;
constexpr int weight_bits = 10;

/// One of the source's coordinates, as a function of the result's.
struct Coordinate {
  /// `offset` is its distance from the source's centre at the result's centre.
  Coordinate(double by_row, double by_column, double offset, std::int64_t length, Extent size)
      : per_row(fixed(by_row)),
        per_column(fixed(by_column)),
        origin(
            fixed(offset +
                  (length - 1 - by_row * (size.height - 1) - by_column * (size.width - 1)) / 2)) {}

  static std::int64_t fixed(double value) { return std::llround(std::ldexp(value, fraction_bits)); }

  std::int64_t per_row;
  std::int64_t per_column;
  std::int64_t origin;
};

/// The two neighbours of a place on one axis, and their weights.
struct Taps {
  Taps(std::int64_t place, std::int64_t length, Fill fill) {
    const int upper =
        static_cast<int>(place >> (fraction_bits - weight_bits)) & ((1 << weight_bits) - 1);
    at[0] = place >> fraction_bits;
    at[1] = at[0] + 1;
    weight[0] = (1 << weight_bits) - upper;
    weight[1] = upper;
    if (at[0] >= 0 && at[1] < length) return;
    for (int i = 0; i < 2; ++i) {
      if (at[i] >= 0 && at[i] < length) continue;
      if (fill == Fill::black) weight[i] = 0;
      if (fill == Fill::reflect) {
        const std::int64_t phase = (at[i] < 0 ? -1 - at[i] : at[i]) % (2 * length);
        at[i] = std::min(phase, 2 * length - 1 - phase);
      }
      at[i] = std::clamp<std::int64_t>(at[i], 0, length - 1);
    }
  }

  std::int64_t at[2];
  int weight[2];
};

Array warp(const Array& image, const Coordinate& row, const Coordinate& column, Fill fill) {
  const Extent size = size_of(image);
  const std::int64_t channels = channels_of(image);
  const std::uint8_t* from = image.values<std::uint8_t>().data();
  Array result(u8, image.shape());
  std::uint8_t* to = result.mutable_values<std::uint8_t>().data();
  for (std::int64_t y = 0; y < size.height; ++y) {
    for (std::int64_t x = 0; x < size.width; ++x) {
      const Taps down(row.origin + y * row.per_row + x * row.per_column, size.height, fill);
      const Taps across(column.origin + y * column.per_row + x * column.per_column, size.width,
                        fill);
      const auto blend = [&](int tap, std::int64_t channel) {
        const std::uint8_t* line = from + down.at[tap] * size.width * channels + channel;
        return down.weight[tap] * (across.weight[0] * line[across.at[0] * channels] +
                                   across.weight[1] * line[across.at[1] * channels]);
      };
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        *to++ = (blend(0, channel) + blend(1, channel) + (1 << (2 * weight_bits - 1))) >>
                2 * weight_bits;
      }
    }
  }
  return result;
}

Array warp_mask(const Array& mask, const Coordinate& row, const Coordinate& column, Fill fill) {
  const Extent size = size_of(mask);
  return picked_pixels(mask, size, [&](std::int64_t y, std::int64_t x) {
    const auto nearest = [&](const Coordinate& axis, std::int64_t length) {
      const std::int64_t place =
          axis.origin + y * axis.per_row + x * axis.per_column + (1 << (fraction_bits - 1));
      const Taps taps(place & -(std::int64_t{1} << fraction_bits), length, fill);
      return taps.weight[0] > 0 ? taps.at[0] : -1;
    };
    const std::int64_t down = nearest(row, size.height);
    const std::int64_t across = nearest(column, size.width);
    return down < 0 || across < 0 ? -1 : down * size.width + across;
  });
}

}  // namespace

data::RandomTransform random_affine(std::string feature, const AffineOptions& options,
                                    Location where) {
  const CallSite site(where);
  check_range("the rotation, in degrees,", options.rotation, 0, 180);
  check_range("the shear, in degrees,", options.shear, 0, 80);
  check_range("the shift, as a share of the image,", options.shift, 0, 1);
  check_range("the zoom, as a share of the size,", options.zoom, 0, 0.9);
  const auto change = [options](decltype(&warp) resample, const Array& image, Random& random) {
    const auto draw = [&](double limit) { return random.uniform(-limit, limit); };
    constexpr double degree = std::numbers::pi / 180;
    const Extent size = size_of(image);
    const double angle = draw(options.rotation) * degree;
    const double slant = std::tan(draw(options.shear) * degree);
    const double scale = 1 + draw(options.zoom);
    const double down = draw(options.shift) * size.height;
    const double across = draw(options.shift) * size.width;
    // From the result back to the source: the shift, the turn and the zoom, then the shear.
    const double cos = std::cos(angle) / scale;
    const double sin = std::sin(angle) / scale;
    const auto coordinate = [&](double by_row, double by_column, std::int64_t length) {
      return Coordinate(by_row, by_column, -by_row * down - by_column * across, length, size);
    };
    return resample(image, coordinate(cos, sin, size.height),
                    coordinate(slant * cos - sin, slant * sin + cos, size.width), options.fill);
  };
  return pixel_stage(std::move(feature), "random_affine", PixelType::u8_only,
                     std::bind_front(change, warp), options.mask,
                     std::bind_front(change, warp_mask));
}

}  // namespace lockstep::image
