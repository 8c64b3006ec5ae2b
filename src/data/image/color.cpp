// All four changes are linear in a pixel's levels, so they are joined and applied in one pass.
#include <array>
#include <cmath>
#include <numbers>

#include "core/call_site.hpp"
#include "data/image/stage.hpp"
#include "lockstep/augment.hpp"

namespace lockstep::image {
namespace {

using Matrix = std::array<std::array<double, 3>, 3>;

constexpr std::array<double, 3> luma = {0.299, 0.587, 0.114};  // ITU-R 601
constexpr int fraction_bits = 14;

double mean_grey(const Array& image) {
  const auto levels = image.values<std::uint8_t>();
  const std::size_t channels = channels_of(image);
  double total = 0;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    std::int64_t sum = 0;
    for (std::size_t i = channel; i < levels.size(); i += channels) sum += levels[i];
    total += (channels == 1 ? 1 : luma[channel]) * sum;
  }
  return total * channels / levels.size();
}

/// Scales a colour's distance from its own grey, and turns it about the grey axis.
Matrix hue_saturation_matrix(double saturation, double turn) {
  const double angle = 2 * std::numbers::pi * turn;
  const double along = (1 - std::cos(angle)) / 3;
  const double around = std::sin(angle) / std::numbers::sqrt3;
  const std::array<double, 3> rotation = {along + std::cos(angle), along - around, along + around};
  Matrix matrix{};
  for (int to = 0; to < 3; ++to) {
    for (int from = 0; from < 3; ++from) {
      matrix[to][from] = saturation * rotation[(from - to + 3) % 3] + (1 - saturation) * luma[from];
    }
  }
  return matrix;
}

template <int channels>
Array apply(const Array& image, const Matrix& matrix, double gain, double offset) {
  const auto fixed = [](double value) {
    return static_cast<int>(std::lround(std::ldexp(value, fraction_bits)));
  };
  int weights[channels][channels];
  for (int to = 0; to < channels; ++to) {
    for (int from = 0; from < channels; ++from) weights[to][from] = fixed(gain * matrix[to][from]);
  }
  const int start = fixed(offset + 0.5);
  const auto levels = image.values<std::uint8_t>();
  Array result(u8, image.shape());
  std::uint8_t* next = result.mutable_values<std::uint8_t>().data();
  for (std::size_t i = 0; i < levels.size(); i += channels) {
    for (const auto& row : weights) {
      int sum = start;
      for (int from = 0; from < channels; ++from) sum += row[from] * levels[i + from];
      *next++ = std::clamp(sum >> fraction_bits, 0, 255);
    }
  }
  return result;
}

}  // namespace

data::RandomTransform random_color(std::string feature, const ColorOptions& options,
                                   Location where) {
  const CallSite site(where);
  check_range("brightness", options.brightness, 0, 1);
  check_range("contrast", options.contrast, 0, 1);
  check_range("saturation", options.saturation, 0, 1);
  check_range("hue", options.hue, 0, 0.5);
  const auto change = [options](const Array& image, Random& random) {
    const std::int64_t channels = channels_of(image);
    if (channels != 1 && channels != 3) {
      fail("random_color needs grey or RGB, but got {}.", to_string(type_of(image)));
    }
    const auto draw = [&](double limit) { return random.uniform(-limit, limit); };
    const double brightness = 1 + draw(options.brightness);
    const double contrast = 1 + draw(options.contrast);
    const double saturation = 1 + draw(options.saturation);
    const double gain = brightness * contrast;
    const double offset = contrast == 1 ? 0 : (1 - contrast) * brightness * mean_grey(image);
    return channels == 1 ? apply<1>(image, hue_saturation_matrix(1, 0), gain, offset)
                         : apply<3>(image, hue_saturation_matrix(saturation, draw(options.hue)),
                                    gain, offset);
  };
  return pixel_stage(std::move(feature), "random_color", PixelType::u8_only, change);
}

}  // namespace lockstep::image
