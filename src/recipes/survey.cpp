#include "recipes/survey.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "data/image/convert.hpp"

namespace lockstep::recipes {
namespace {

using Sample = std::vector<image::PixelFacts>;

image::Alpha alpha_for(const Sample& sample) {
  const auto needing = [&](image::Alpha ground) {
    return std::ranges::count(sample, ground, &image::PixelFacts::needed_ground);
  };
  const auto [white, black] = std::pair(needing(image::Alpha::white), needing(image::Alpha::black));
  if (2 * (white + black) < std::ssize(sample)) return image::Alpha::drop;
  return white >= black ? image::Alpha::white : image::Alpha::black;
}

/// Away from 0, to two digits.
double rounded_out(double value) {
  if (value == 0) return 0;
  const double scale = std::pow(10, 1 - std::floor(std::log10(std::abs(value))));
  return std::copysign(std::ceil(std::abs(value) * scale - 1e-4) / scale, value);
}

/// One range for all images, with room for those that were not sampled.
std::pair<double, double> range_for(Sample sample) {
  std::erase_if(sample, [](const image::PixelFacts& each) { return !each.is_deep; });
  if (sample.empty()) return {0, 0};
  const double low = std::ranges::min(sample, {}, &image::PixelFacts::low).low;
  const double high = std::ranges::max(sample, {}, &image::PixelFacts::high).high;
  const double greatest = sample[0].greatest;
  // Temperatures, for one, lie in a narrow band far from 0.
  if (low < high && 4 * (high - low) < std::max(high, -low)) {
    const double step = std::pow(10, std::floor(std::log10(high - low)));
    return {std::floor(low / step) * step, std::ceil(high / step) * step};
  }
  if (greatest > 0 && low >= 0) {
    if (4 * high > greatest) return {0, 0};
    return {0, std::max<double>(std::bit_ceil(static_cast<std::uint64_t>(high) + 1) - 1, 1)};
  }
  for (const double usual : {1, 255}) {
    if (low >= 0 && high <= usual && 4 * high >= usual) return {0, usual};
  }
  const double black = std::min(rounded_out(low), 0.0);
  const double white = std::max(rounded_out(high), 0.0);
  return {black, white > black ? white : 1};
}

}  // namespace

Survey::Survey(const data::Dataset& images) : examples(images.examples()) {
  Sample sample;
  // As a stage, so that a bad image is named, or has another stand in for it.
  const data::Dataset looked_at = images.map([&sample](Arrays example) {
    sample.push_back(image::facts_of(example["image"]));
    return example;
  });
  const std::int64_t count = std::min<std::int64_t>(examples, 64);
  for (std::int64_t i = 0; i < count; ++i) (void)looked_at.example(i * examples / count);
  size = sample.back().size;
  for (const image::PixelFacts& each : sample) {
    same_size = same_size && each.size == size;
    longest_side = std::max({longest_side, each.size.height, each.size.width});
    grey = grey && each.is_grey;
    proportions.push_back(static_cast<double>(each.size.width) /
                          static_cast<double>(each.size.height));
  }
  decoding.alpha = alpha_for(sample);
  std::tie(decoding.black, decoding.white) = range_for(sample);
}

double Survey::kept_by_crop(Extent target) const {
  const double wanted = static_cast<double>(target.width) / static_cast<double>(target.height);
  double total = 0;
  for (const double own : proportions) total += std::min(own / wanted, wanted / own);
  return total / static_cast<double>(proportions.size());
}

}  // namespace lockstep::recipes
