#include "data/image/levels.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::image {
namespace {

bool has_alpha(const Array& pixels) { return pixels.shape()[2] % 2 == 0; }

Array narrowed(const Decoded& decoded, const Decoding& decoding) {
  // The whole range of an integer gives its high byte.
  const double usual_scale = decoded.greatest > 0 ? 256 / (decoded.greatest + 1) : 255;
  const double usual_offset = decoded.greatest > 0 ? 0 : 0.5;
  const bool has_range = decoding.black != decoding.white;
  const double scale = has_range ? 255 / (decoding.white - decoding.black) : usual_scale;
  const double offset = has_range ? 0.5 - decoding.black * scale : usual_offset;
  Array levels(u8, decoded.pixels.shape());
  const std::span<const float> from = decoded.pixels.values();
  std::uint8_t* const to = levels.mutable_values<std::uint8_t>().data();
  const auto narrow = [&](std::size_t first, std::size_t step, double factor, double shift) {
    for (std::size_t i = first; i < from.size(); i += step) {
      const double level = from[i] * factor + shift;
      // NaN, which marks a gap in a map, becomes black.
      to[i] = level > 0 ? static_cast<std::uint8_t>(std::min(level, 255.0)) : 0;
    }
  };
  narrow(0, 1, scale, offset);
  const std::size_t channels = levels.shape()[2];
  if (has_alpha(levels)) narrow(channels - 1, channels, usual_scale, usual_offset);
  return levels;
}

void lay_on(Array& levels, int ground) {
  const std::size_t colours = levels.shape()[2] - 1;
  const std::span<std::uint8_t> all = levels.mutable_values<std::uint8_t>();
  for (std::size_t pixel = 0; pixel < all.size(); pixel += colours + 1) {
    const int alpha = all[pixel + colours];
    for (std::uint8_t& level : all.subspan(pixel, colours)) {
      level = (level * alpha + ground * (255 - alpha) + 127) / 255;
    }
  }
}

Alpha ground_for(const Array& levels) {
  constexpr int faint = 8;
  const std::size_t channels = levels.shape()[2];
  const std::span<const std::uint8_t> all = levels.values<std::uint8_t>();
  int brightness = 0;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    std::uint8_t low = 255;
    std::uint8_t high = 0;
    for (std::size_t i = channel; i < all.size(); i += channels) {
      low = std::min(low, all[i]);
      high = std::max(high, all[i]);
    }
    const bool is_alpha = channel + 1 == channels;
    if ((high - low > faint) != is_alpha) return Alpha::drop;
    if (!is_alpha) brightness += high - 128;
  }
  return brightness < 0 ? Alpha::white : Alpha::black;
}

}  // namespace

Array to_levels(const Decoded& decoded, const Decoding& decoding) {
  Array levels = decoded.pixels.dtype() == u8 ? decoded.pixels : narrowed(decoded, decoding);
  if (has_alpha(levels) && decoding.alpha != Alpha::drop) {
    lay_on(levels, decoding.alpha == Alpha::white ? 255 : 0);
  }
  return levels;
}

PixelFacts::PixelFacts(const Decoded& decoded)
    : size(decoded.orientation.upright(size_of(decoded.pixels))),
      is_grey(decoded.pixels.shape()[2] < 3),
      is_deep(decoded.pixels.dtype() != u8),
      greatest(decoded.greatest) {
  const Array& pixels = decoded.pixels;
  if (!is_deep) {
    if (has_alpha(pixels)) needed_ground = ground_for(pixels);
    return;
  }
  const std::size_t channels = pixels.shape()[2];
  const std::span<const float> all = pixels.values();
  // Maps mark a gap with the lowest float that there is.
  constexpr double absurd = 1e30;
  std::vector<float> values;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool is_alpha = has_alpha(pixels) && i % channels == channels - 1;
    if (!is_alpha && std::abs(all[i]) < absurd) values.push_back(all[i]);
  }
  if (values.empty()) return;
  const auto ranked = [&](std::size_t rank) {
    std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(rank));
    return values[rank];
  };
  for (const std::size_t outliers : {(values.size() + 900) / 1000, std::size_t{0}}) {
    low = ranked(outliers);
    high = ranked(values.size() - 1 - outliers);
    if (low < high) break;
  }
  if (has_alpha(pixels) && low == high) needed_ground = ground_for(narrowed(decoded, {}));
}

}  // namespace lockstep::image
