// Resizing images, one axis after the other: each new pixel is a weighted sum of a few old ones.
#include <algorithm>
#include <cmath>

#include "graph/ops/rules.hpp"

namespace lockstep {
namespace {

struct Filter {
  /// It is 0 from this distance on.
  double radius;
  double (*weight)(double distance);
};

double triangle(double x) { return std::max(1 - x, 0.0); }

double cubic(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

Tensor nearest_along(const Tensor& x, int axis, std::int64_t to) {
  const std::int64_t from = x.shape()[axis];
  std::vector<std::int32_t> picks(to);
  for (std::int64_t i = 0; i < to; ++i) {
    picks[i] = static_cast<std::int32_t>((2 * i + 1) * from / (2 * to));
  }
  return graph::take(x, constant(Array({to}, picks)), {axis, 0});
}

Tensor filtered_along(const Tensor& x, int axis, std::int64_t to, const Filter& filter,
                      bool antialias) {
  const std::int64_t from = x.shape()[axis];
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double stretch = antialias ? std::max(step, 1.0) : 1;
  const double reach = filter.radius * stretch;
  const std::int64_t taps = std::min(from, static_cast<std::int64_t>(std::ceil(2 * reach)));
  std::vector<std::int32_t> picks;
  std::vector<float> weights;
  std::vector<double> own(taps);
  for (std::int64_t i = 0; i < to; ++i) {
    const double center = step * (static_cast<double>(i) + 0.5) - 0.5;
    const std::int64_t first = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(std::floor(center - reach)) + 1, 0, from - taps);
    double total = 0;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      picks.push_back(static_cast<std::int32_t>(first + tap));
      total += own[tap] = filter.weight(std::abs(picks.back() - center) / stretch);
    }
    for (const double weight : own) weights.push_back(static_cast<float>(weight / total));
  }
  const Tensor around = graph::take(x, constant(Array({to, taps}, picks)), {axis, 0});
  const Tensor shares = constant(Array({to, taps}, weights));
  return sum(around * graph::broadcast_in(shares, around.shape(), {axis, axis + 1}), axis + 1);
}

Tensor resized_along(const Tensor& x, int axis, std::int64_t to, const ResizeOptions& options) {
  if (x.shape()[axis] == to) return x;
  switch (options.interpolation) {
    case Interpolation::nearest: return nearest_along(x, axis, to);
    case Interpolation::bilinear:
      return filtered_along(x, axis, to, {1, triangle}, options.antialias);
    case Interpolation::bicubic: return filtered_along(x, axis, to, {2, cubic}, options.antialias);
  }
  unreachable();
}

}  // namespace

Tensor resize(const Operand& x, Extent size, const ResizeOptions& options) {
  const CallSite site(x.where);
  const Tensor images = graph::tensor_of(x);
  if (images.rank() != 4) {
    fail("resize needs images as [batch, height, width, channels], but got {}.",
         graph::describe(images));
  }
  if (options.interpolation != Interpolation::nearest)
    graph::require_dtype("resize", images, {f32});
  if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > 1 << 20) {
    fail("cannot resize images to {}x{}.", size.height, size.width);
  }
  // Whole rows are cheaper to move than single pixels, so the width changes while they are fewest.
  if (size.height < images.shape()[1]) {
    return resized_along(resized_along(images, 1, size.height, options), 2, size.width, options);
  }
  return resized_along(resized_along(images, 2, size.width, options), 1, size.height, options);
}

}  // namespace lockstep
