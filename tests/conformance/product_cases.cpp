// Matrix products and convolutions. One operand is scaled so that results are of the order of 1.
#include <cmath>

#include "conformance/cases.hpp"
#include "conformance/sliding.hpp"
#include "lockstep/variable.hpp"

namespace lockstep::conformance {
namespace {

using Arguments = const std::vector<Values>&;

constexpr double rounding = 2e-5;

Input weights(const Shape& shape, std::int64_t terms) {
  const double limit = 1 / std::sqrt(static_cast<double>(terms));
  return {shape, -limit, limit};
}

Values swapped(const Values& x) {
  return tabulate(f32, x.shape.with(-1, x.shape[-2]).with(-2, x.shape[-1]), [&](Index index) {
    std::swap(index[index.size() - 1], index[index.size() - 2]);
    return x.data[position_in(x.shape, index)];
  });
}

Values multiplied(const Values& a, const Values& b) {
  const std::int64_t m = a.shape[-2];
  const std::int64_t k = a.shape[-1];
  const std::int64_t n = b.shape[-1];
  Values result(f32, a.shape.with(-1, n));
  for (std::int64_t row = 0; row < a.shape.elements() / k; ++row) {
    const double* left = &a.data[row * k];
    const double* right = &b.data[b.shape.rank() == 2 ? 0 : row / m * k * n];
    double* out = &result.data[row * n];
    for (std::int64_t i = 0; i < k; ++i) {
      for (std::int64_t j = 0; j < n; ++j) out[j] += left[i] * right[i * n + j];
    }
  }
  return result;
}

Case matmul_case() {
  Case made{"matmul", {}, rounding};
  const auto add = [&](const Shape& a, const Shape& b, bool swap_a = false, bool swap_b = false) {
    made.trials.push_back(
        {{{a}, weights(b, a[swap_a ? -2 : -1])},
         [=](const Operands& x) {
           return matmul(swap_a ? transpose(x[0]) : x[0], swap_b ? transpose(x[1]) : x[1]);
         },
         [=](Arguments x) {
           return multiplied(swap_a ? swapped(x[0]) : x[0], swap_b ? swapped(x[1]) : x[1]);
         }});
  };
  add({1, 1}, {1, 1});
  add({1, 19}, {19, 7});
  add({7, 19}, {19, 1});
  add({7, 1}, {1, 19});
  add({131, 97}, {97, 70});
  // Deeper and wider than a block of the CPU engine's, and so deep that threads share each sum.
  add({13, 391}, {391, 345});
  add({391, 55}, {23, 391}, true, true);
  add({5003, 9}, {5003, 19}, true, false);
  add({2, 3, 5, 7}, {7, 4});
  add({2, 3, 5, 7}, {2, 3, 7, 4});
  add({7, 5}, {7, 19}, true, false);
  add({5, 7}, {19, 7}, false, true);
  add({3, 7, 5}, {3, 19, 7}, true, true);
  return made;
}

struct Conv {
  [[nodiscard]] Sliding sliding() const {
    return {images, {kernel[0], kernel[1]}, options.stride, options.padding, options.dilation};
  }
  [[nodiscard]] Shape output() const { return sliding().output(kernel[3]); }

  Shape images;
  Shape kernel;
  ConvOptions options{};
};

/// Which of a convolution's three arrays is worked out from the other two.
enum class Wanted : std::uint8_t { images, kernel, output };

/// A convolution and its two gradients are the derivatives of one sum of triple products.
Values contract(const Conv& conv, Wanted wanted, Values images, Values kernel, Values output) {
  const std::int64_t channels = conv.images[3];
  const std::int64_t inputs = conv.kernel[2];
  const std::int64_t filters = conv.kernel[3];
  const std::int64_t groups = conv.options.groups;
  const std::int64_t outputs = filters / groups;
  double* const all_x = images.data.data();
  double* const all_w = kernel.data.data();
  double* const all_y = output.data.data();
  conv.sliding().for_each_tap([&](std::int64_t to, std::int64_t from, std::int64_t tap) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const std::int64_t first = channel / inputs * outputs;
      double& x = all_x[from * channels + channel];
      double* w = all_w + (tap * inputs + channel % inputs) * filters + first;
      double* y = all_y + to * filters + first;
      if (wanted == Wanted::output) {
        for (std::int64_t i = 0; i < outputs; ++i) y[i] += x * w[i];
      } else if (wanted == Wanted::kernel) {
        for (std::int64_t i = 0; i < outputs; ++i) w[i] += x * y[i];
      } else {
        for (std::int64_t i = 0; i < outputs; ++i) x += w[i] * y[i];
      }
    }
  });
  if (wanted == Wanted::output) return output;
  return wanted == Wanted::kernel ? kernel : images;
}

/// The gradients are trials of their own, so each of their elements is compared, and the check of
/// their gradients is one of second order.
Case conv_case(const std::string& name, const std::vector<Conv>& convs) {
  Case made{"conv2d_" + name, {}, rounding};
  for (const Conv& conv : convs) {
    const Shape output = conv.output();
    const Input kernel = weights(conv.kernel, conv.kernel.elements() / conv.kernel[3]);
    made.trials.push_back(
        {{{conv.images}, kernel},
         [=](const Operands& x) { return conv2d(x[0], x[1], conv.options); },
         [=](Arguments x) { return contract(conv, Wanted::output, x[0], x[1], {f32, output}); }});
    // Differencing large gradients again would take long and reach no other kernel.
    const bool second_order = output.elements() * conv.kernel.elements() / output[3] < 500000;
    made.trials.push_back({{{output}, kernel},
                           [=](const Operands& x) {
                             const Tensor images = full(conv.images, 0);
                             return gradient(sum(conv2d(images, x[1], conv.options) * x[0]),
                                             images);
                           },
                           [=](Arguments x) {
                             return contract(conv, Wanted::images, {f32, conv.images}, x[1], x[0]);
                           },
                           second_order});
    made.trials.push_back({{{conv.images}, weights(output, output.elements() / output[3])},
                           [=](const Operands& x) {
                             const Tensor filters = full(conv.kernel, 0);
                             return gradient(sum(conv2d(x[0], filters, conv.options) * x[1]),
                                             filters);
                           },
                           [=](Arguments x) {
                             return contract(conv, Wanted::kernel, x[0], {f32, conv.kernel}, x[1]);
                           },
                           second_order});
  }
  return made;
}

}  // namespace

std::vector<Case> product_cases() {
  return {
      matmul_case(),
      conv_case("padded", {{{2, 6, 7, 3}, {3, 3, 3, 5}},
                           {{1, 3, 3, 1}, {3, 3, 1, 1}},
                           {{2, 6, 7, 3}, {3, 2, 3, 5}, {.padding = {2, 0, 0, 1}}},
                           {{2, 6, 7, 3}, {2, 4, 3, 5}, {.padding = same}},
                           {{3, 1, 2, 4}, {5, 5, 4, 2}, {.padding = same}},
                           {{3, 28, 28, 1}, {3, 3, 1, 16}, {.padding = same}}}),
      conv_case("strided", {{{2, 8, 9, 3}, {3, 3, 3, 5}, {.stride = 2}},
                            {{2, 8, 9, 3}, {3, 3, 3, 5}, {.stride = 2, .padding = same}},
                            {{2, 9, 11, 3}, {2, 2, 3, 5}, {.stride = {3, 1}}},
                            {{2, 18, 17, 3}, {7, 7, 3, 32}, {.stride = 2, .padding = 3}},
                            {{3, 10, 9, 32}, {3, 3, 32, 48}, {.stride = 2, .padding = 1}},
                            {{3, 1, 1, 4}, {3, 3, 4, 5}, {.stride = 2, .padding = 2}},
                            {{5, 37, 41, 24}, {3, 3, 24, 3}, {.stride = 2, .padding = 1}}}),
      conv_case("dilated",
                {{{2, 9, 8, 3}, {3, 3, 3, 5}, {.dilation = 2}},
                 {{2, 9, 8, 16}, {3, 3, 16, 16}, {.padding = same, .dilation = {3, 2}}},
                 {{2, 9, 8, 3}, {2, 3, 3, 5}, {.stride = 2, .padding = same, .dilation = 2}}}),
      conv_case("grouped", {{{2, 6, 7, 6}, {3, 3, 2, 12}, {.groups = 3}},
                            {{2, 5, 5, 32}, {3, 3, 16, 32}, {.padding = 1, .groups = 2}},
                            {{2, 5, 6, 8}, {1, 1, 4, 6}, {.stride = 2, .groups = 2}}}),
      conv_case("depthwise",
                {{{2, 7, 6, 19}, {3, 3, 1, 19}, {.padding = same, .groups = 19}},
                 {{2, 9, 8, 32}, {5, 5, 1, 32}, {.stride = 2, .padding = same, .groups = 32}},
                 {{2, 7, 6, 8}, {3, 3, 1, 8}, {.padding = 2, .dilation = 2, .groups = 8}},
                 {{2, 7, 6, 4}, {3, 3, 1, 8}, {.groups = 4}},
                 {{5, 17, 17, 48}, {3, 3, 1, 48}, {.padding = 1, .groups = 48}}}),
      // The CPU engine cuts rows into strips of 8 or 4 pixels, and a stride into phases.
      conv_case("depthwise_strips",
                {{{2, 4, 4, 16}, {5, 5, 1, 16}, {.padding = 2, .groups = 16}},
                 {{1, 6, 21, 17}, {5, 5, 1, 17}, {.groups = 17}},
                 {{2, 8, 22, 24}, {3, 3, 1, 24}, {.stride = 2, .padding = same, .groups = 24}},
                 {{1, 7, 19, 16}, {3, 3, 1, 16}, {.stride = 2, .padding = 1, .groups = 16}},
                 {{1, 9, 20, 16}, {5, 5, 1, 16}, {.stride = 2, .padding = 2, .groups = 16}},
                 {{2, 9, 6, 16}, {2, 3, 1, 16}, {.stride = {3, 2}, .groups = 16}},
                 {{2, 1, 1, 16}, {3, 3, 1, 16}, {.stride = 2, .padding = 2, .groups = 16}},
                 {{1, 8, 8, 16}, {7, 7, 1, 16}, {.padding = 3, .groups = 16}}}),
      conv_case("1x1", {{{2, 5, 7, 3}, {1, 1, 3, 19}},
                        {{5, 1, 1, 24}, {1, 1, 24, 6}},
                        {{2, 7, 8, 16}, {1, 1, 16, 32}, {.stride = 2}},
                        {{3, 13, 11, 64}, {1, 1, 64, 48}}}),
      conv_case("3x3_narrow", {{{2, 5, 7, 16}, {3, 3, 16, 16}, {.padding = 1}},
                               {{1, 9, 6, 16}, {3, 3, 16, 32}},
                               {{2, 7, 5, 24}, {3, 3, 24, 17}, {.padding = {0, 2, 2, 1}}},
                               {{5, 15, 13, 16}, {3, 3, 16, 16}, {.padding = same}}}),
      conv_case("3x3_wide", {{{3, 7, 7, 64}, {3, 3, 64, 64}, {.padding = 1}},
                             {{2, 13, 9, 32}, {3, 3, 32, 48}, {.padding = same}},
                             {{2, 1, 2, 64}, {3, 3, 64, 32}, {.padding = 1}}}),
      // Large enough for the CPU engine to use Winograd's algorithm, with tiles cut by each edge.
      conv_case("3x3_many_pixels", {{{3, 15, 13, 32}, {3, 3, 32, 37}, {.padding = same}},
                                    {{3, 15, 16, 33}, {3, 3, 33, 32}},
                                    {{35, 3, 5, 32}, {3, 3, 32, 32}, {.padding = {2, 0, 0, 2}}}}),
  };
}

}  // namespace lockstep::conformance
