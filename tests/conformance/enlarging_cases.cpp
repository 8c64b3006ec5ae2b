// Resizing, and the transposed convolution.
#include <cmath>

#include "conformance/cases.hpp"
#include "conformance/sliding.hpp"

namespace lockstep::conformance {
namespace {

using Arguments = const std::vector<Values>&;

/// How much a new pixel takes of an old one, before the shares are scaled to a sum of 1.
double share(std::int64_t pixel, std::int64_t old, double scale, const ResizeOptions& options) {
  const double center = (static_cast<double>(pixel) + 0.5) * scale;
  if (options.interpolation == Interpolation::nearest) return std::floor(center) == old ? 1 : 0;
  const double x = std::abs(static_cast<double>(old) + 0.5 - center) /
                   (options.antialias ? std::max(scale, 1.0) : 1);
  if (options.interpolation == Interpolation::bilinear) return std::max(1 - x, 0.0);
  if (x < 1) return 1.5 * x * x * x - 2.5 * x * x + 1;
  return x < 2 ? -0.5 * x * x * x + 2.5 * x * x - 4 * x + 2 : 0;
}

Values resized(const Values& x, int axis, std::int64_t size, const ResizeOptions& options) {
  const double scale = static_cast<double>(x.shape[axis]) / static_cast<double>(size);
  return tabulate(x.dtype, x.shape.with(axis, size), [&](Index at) {
    const std::int64_t pixel = at[axis];
    double total = 0;
    double shares = 0;
    for (at[axis] = 0; at[axis] < x.shape[axis]; ++at[axis]) {
      shares += share(pixel, at[axis], scale, options);
      total += share(pixel, at[axis], scale, options) * x.data[position_in(x.shape, at)];
    }
    return total / shares;
  });
}

Case resize_case() {
  Case made{"resize", {}, 1e-6};
  const auto add = [&](const Input& images, Extent size, ResizeOptions options) {
    made.trials.push_back({{images},
                           [=](const Operands& x) { return resize(x[0], size, options); },
                           [=](Arguments x) {
                             return resized(resized(x[0], 1, size.height, options), 2, size.width,
                                            options);
                           }});
  };
  using enum Interpolation;
  for (const Interpolation kind : {nearest, bilinear, bicubic}) {
    add({{4, 5, 11, 3}}, {12, 4}, {kind});
    add({{4, 17, 3, 2}}, {5, 6}, {kind, true});
    add({{2, 1, 2, 19}}, {3, 2}, {kind});
  }
  add(any(u8, {2, 4, 6, 3}), {8, 4}, {nearest});
  return made;
}

Case conv2d_transpose_case() {
  Case made{"conv2d_transpose", {}, 2e-5};
  const auto add = [&](const Shape& images, const Shape& kernel, ConvTransposeOptions options,
                       Extent size) {
    const Shape result = {images[0], size.height, size.width, kernel[2]};
    const auto reference = [=](Arguments x) {
      const Sliding sliding(result, {kernel[0], kernel[1]}, options.stride, options.padding,
                            options.dilation);
      Values sums(f32, result);
      sliding.for_each_tap([&](std::int64_t from, std::int64_t to, std::int64_t tap) {
        for_each_index({kernel[2], kernel[3]}, [&](const Index& i) {
          sums.data[to * kernel[2] + i[0]] +=
              x[0].data[from * kernel[3] + i[1]] *
              x[1].data[(tap * kernel[2] + i[0]) * kernel[3] + i[1]];
        });
      });
      return sums;
    };
    made.trials.push_back({{{images}, {kernel, -0.3, 0.3}},
                           [=](const Operands& x) { return conv2d_transpose(x[0], x[1], options); },
                           reference});
  };
  add({4, 3, 5, 6}, {2, 2, 5, 6}, {.stride = 2}, {6, 10});
  add({2, 3, 5, 6}, {3, 3, 17, 6}, {}, {5, 7});
  add({2, 3, 5, 2}, {3, 4, 3, 2}, {.stride = {2, 3}, .padding = same}, {6, 15});
  add({2, 3, 5, 2}, {3, 3, 3, 2}, {.stride = 2, .padding = 1, .output_padding = 1}, {6, 10});
  add({2, 3, 5, 2}, {2, 2, 3, 2}, {.dilation = 2}, {5, 7});
  add({2, 3, 1, 2}, {1, 2, 3, 2}, {.stride = 3}, {9, 3});
  return made;
}

}  // namespace

std::vector<Case> enlarging_cases() { return {resize_case(), conv2d_transpose_case()}; }

}  // namespace lockstep::conformance
