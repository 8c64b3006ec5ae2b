// The filter is separable. Each output row is blended from input rows at full vector width, into
// floats that stay in the L1 cache; then across, one pixel to a vector. That second step is the
// limit: two loads and a multiply-add for each tap of each output pixel. A loop over a few taps
// costs more than its body, so each count up to 8, which shrinks by 4, has its own unrolled copy.

#include "data/image/resize.hpp"

#include <cmath>

#include "data/image/codecs.hpp"
#include "data/image/filter.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/image/resize.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lockstep::image::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Room for a whole vector of any width at the last element.
constexpr std::int64_t slack = 64;

constexpr int most_unrolled = 8;

/// In both blends, a `known_taps` of 0 stands for the filter's own number.
template <int known_taps>
void filter_rows(const std::uint8_t* HWY_RESTRICT top, std::int64_t stride, const Filter& filter,
                 std::int64_t row, std::int64_t count, float* HWY_RESTRICT out) {
  const hn::ScalableTag<float> floats;
  const hn::Rebind<std::int32_t, decltype(floats)> integers;
  const hn::Rebind<std::uint8_t, decltype(floats)> levels;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(floats));
  const std::int64_t taps = known_taps > 0 ? known_taps : filter.taps;
  const float* HWY_RESTRICT weights = &filter.weights[row * taps];
  top += filter.first[row] * stride;
  std::int64_t x = 0;
  for (; x + lanes <= count; x += lanes) {
    auto sum = hn::Zero(floats);
#pragma GCC unroll 8
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const auto line = hn::PromoteTo(integers, hn::LoadU(levels, top + tap * stride + x));
      sum = hn::MulAdd(hn::ConvertTo(floats, line), hn::Set(floats, weights[tap]), sum);
    }
    hn::StoreU(sum, floats, out + x);
  }
  for (; x < count; ++x) {
    float sum = 0;
    for (std::int64_t tap = 0; tap < taps; ++tap) sum += top[tap * stride + x] * weights[tap];
    out[x] = sum;
  }
}

/// `row` starts at the filter's first pixel. A vector's spare lanes spill into the next output
/// pixel, which then overwrites them.
template <int known_taps>
void filter_columns(const float* HWY_RESTRICT row, const Filter& filter, std::int64_t channels,
                    float* HWY_RESTRICT out) {
  const hn::CappedTag<float, 4> pixel;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(pixel));
  const std::int64_t taps = known_taps > 0 ? known_taps : filter.taps;
  const std::int64_t origin = filter.first.front();
  const float* weights = filter.weights.data();
  for (const std::int64_t first : filter.first) {
    const float* from = row + (first - origin) * channels;
    for (std::int64_t channel = 0; channel < 3; channel += lanes) {
      auto sum = hn::Zero(pixel);
#pragma GCC unroll 8
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        sum = hn::MulAdd(hn::LoadU(pixel, from + tap * channels + channel),
                         hn::Set(pixel, weights[tap]), sum);
      }
      hn::StoreU(sum, pixel, out + channel);
    }
    weights += taps;
    out += channels;
  }
}

struct FilterKernels {
  decltype(&filter_rows<0>) rows;
  decltype(&filter_columns<0>) columns;
};

template <int known_taps = most_unrolled>
FilterKernels kernels_for(std::int64_t taps) {
  if constexpr (known_taps > 0) {
    if (taps != known_taps) return kernels_for<known_taps - 1>(taps);
  }
  return {filter_rows<known_taps>, filter_columns<known_taps>};
}

void round_to_u8(const float* HWY_RESTRICT row, std::int64_t count, std::uint8_t* out) {
  const hn::ScalableTag<float> floats;
  const hn::Rebind<std::uint8_t, decltype(floats)> levels;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(floats));
  std::int64_t x = 0;
  for (; x + lanes <= count; x += lanes) {
    hn::StoreU(hn::DemoteTo(levels, hn::NearestInt(hn::LoadU(floats, row + x))), levels, out + x);
  }
  for (; x < count; ++x) out[x] = static_cast<std::uint8_t>(std::min(std::lrint(row[x]), 255L));
}

}  // namespace

void apply_filters(const Array& pixels, const Filter& down, const Filter& across,
                   std::uint8_t* out) {
  const std::int64_t channels = pixels.shape()[2];
  const std::int64_t stride = pixels.shape()[1] * channels;
  const std::int64_t read = (across.first.back() + across.taps - across.first.front()) * channels;
  const std::int64_t written = std::ssize(across.first) * channels;
  const std::uint8_t* left = pixels.values<std::uint8_t>().data() + across.first.front() * channels;
  std::vector<float> wide(read + slack);
  std::vector<float> narrow(written + slack);
  const auto filter_down = kernels_for(down.taps).rows;
  const auto filter_across = kernels_for(across.taps).columns;
  for (std::int64_t y = 0; y < std::ssize(down.first); ++y) {
    filter_down(left, stride, down, y, read, wide.data());
    filter_across(wide.data(), across, channels, narrow.data());
    round_to_u8(narrow.data(), written, out + y * written);
  }
}

}  // namespace lockstep::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::image {

HWY_EXPORT(apply_filters);

Array resize(const Array& pixels, const CropResize& crop) {
  const Extent own = size_of(pixels);
  if (crop == whole_image(own)) return pixels;
  const Extent size = crop.size;
  Array result = blank(size.height, size.width, pixels.shape()[2]);
  const auto apply = &HWY_DYNAMIC_DISPATCH(apply_filters);
  apply(pixels, triangle_filter(own.height, crop.rows, size.height),
        triangle_filter(own.width, crop.columns, size.width),
        result.mutable_values<std::uint8_t>().data());
  return result;
}

}  // namespace lockstep::image
#endif
