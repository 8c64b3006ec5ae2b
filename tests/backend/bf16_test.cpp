// bf16 holds every integer up to 256, and f32 every sum of a few thousand of their products. So on
// small integers a bf16 kernel must give exactly what the f32 kernels give, rounded once.
#include "backend/cpu/simd/bf16.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <bit>
#include <cmath>

#include "backend/cpu/simd/simd.hpp"
#include "backend/engine.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/random.hpp"
#include "strategy/compile.hpp"
#include "support/random_graph.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

namespace simd = backend::cpu::simd;
using backend::cpu::Bf16Products;
using backend::cpu::Options;

constexpr auto in_bf16 = MatrixPrecision::bf16;

/// By the C library's rounding, which takes ties to even.
float nearest_bf16(float x) {
  if (!std::isfinite(x)) return x;
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  return static_cast<float>(std::ldexp(std::nearbyint(fraction * 256), exponent - 8));
}

Array rounded(Array x) {
  for (float& value : x.mutable_values()) value = nearest_bf16(value);
  return x;
}

Array integers(const Shape& shape, std::uint64_t seed) {
  Array values = uniform(shape, seed, -9, 9);
  for (float& value : values.mutable_values()) value = std::round(value);
  return values;
}

std::vector<Options> bf16_settings() {
  std::vector<Options> all = {
      {.precision = in_bf16, .bf16_products = Bf16Products::own},
      {.threads = 3, .precision = in_bf16, .bf16_products = Bf16Products::own},
      {.threads = 2,
       .precision = in_bf16,
       .bf16_products = Bf16Products::own,
       .bands = smallest_bands}};
  // oneDNN has no bf16 kernels below AVX-512.
  if (simd::has_native_bf16()) {
    all.push_back({.threads = 2, .precision = in_bf16, .bf16_products = Bf16Products::onednn});
  }
  return all;
}

/// Runs `op(x, w)` and both its gradients. `rounds` says which of those three are rounded.
void expect_exact(const std::function<Tensor(const Tensor&, const Tensor&)>& op, const Shape& x,
                  const Shape& w, std::array<bool, 3> rounds) {
  // A new arena is then full of large numbers, so that reading what was never written shows.
  mallopt(M_PERTURB, 0xA5);
  const Variable weight("w", integers(w, 2));
  const Shape y =
      eval([&](const Tensor& in) { return op(in, weight.read()); }, Array(f32, x)).shape();
  const Traced step = trace(
      [&](const Tensors& in) -> Tensors {
        const Tensor read = weight.read();
        const Tensor result = op(in["x"], read);
        const Tensor loss = sum(result * in["dy"]);
        return {{"y", result}, {"dx", gradient(loss, in["x"])}, {"dw", gradient(loss, read)}};
      },
      {{"x", integers(x, 1)}, {"dy", integers(y, 3)}});
  std::vector<Array> expected = OnEngine(prepare(step.graph), step, {}).run();
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    // Winograd's algorithm leaves an integer a little off.
    for (float& value : expected[i].mutable_values()) value = std::round(value);
    if (rounds[i]) expected[i] = rounded(expected[i]);
  }
  const graph::Graph mixed = prepare(step.graph, in_bf16);
  int number = 0;
  for (const Options& options : bf16_settings()) {
    const std::vector<Array> actual = OnEngine(mixed, step, options).run();
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      ASSERT_TRUE(near(actual[i], expected[i], 0)) << "result " << i << " of setting " << number;
    }
    ++number;
  }
}

void expect_exact_conv(const Shape& images, const Shape& kernel, const ConvOptions& options) {
  SCOPED_TRACE(to_string(images) + " with " + to_string(kernel));
  expect_exact([&](const Tensor& x, const Tensor& w) { return conv2d(x, w, options); }, images,
               kernel, {true, true, false});
}

TEST(Bf16, RoundingGoesToTheNearestAndTiesToEven) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> values = {1 + 0x1p-8F,
                               1 + 0x3p-8F,
                               -257,
                               259,
                               0,
                               -0.F,
                               infinity,
                               -infinity,
                               std::numeric_limits<float>::max(),
                               std::bit_cast<float>(0x7F800001),
                               std::bit_cast<float>(0xFFFFFFFF)};
  const Array more = uniform({64 * simd::widest - std::ssize(values)}, 1, -1000, 1000);
  values.insert(values.end(), more.values().begin(), more.values().end());
  std::vector<float> in_lanes(values.size());
  simd::find_round_to_bf16()(in_lanes.data(), values.data(), nullptr, nullptr, values.size(), 0);
  // An odd count ends in a part of a vector.
  const std::size_t count = values.size() - 5;
  std::vector<simd::Bf16> stored(count);
  std::vector<float> loaded(count);
  simd::narrow(stored.data(), values.data(), count);
  simd::widen(loaded.data(), stored.data(), count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const float actual : {in_lanes[i], loaded[i]}) {
      EXPECT_TRUE(std::isnan(values[i]) ? std::isnan(actual) : actual == nearest_bf16(values[i]))
          << values[i] << " became " << actual;
    }
  }
}

TEST(Bf16, DenseConvolutionsOfRandomGeometryAreExactOnSmallIntegers) {
  Random random(1);
  const auto between = [&](std::int64_t low, std::int64_t high) {
    return low + random.below(high - low + 1);
  };
  for (int i = 0; i < 90; ++i) {
    const Extent size{between(1, 4), between(1, 4)};
    const Extent dilation{between(1, 2), between(1, 2)};
    const Extent stride{between(1, 3), between(1, 3)};
    // oneDNN takes only channels that come in eights.
    const std::int64_t unit = i < 50 ? 1 : 8;
    const std::int64_t channels = unit * between(1, i % 2 == 0 ? 5 : 40 / unit);
    const Padding padding =
        i % 3 == 0 ? same : Padding(between(0, std::min(size.height, size.width) - 1));
    expect_exact_conv({i % 4 == 0 ? 4 : between(1, 3), between(7, 12), between(7, 12), channels},
                      {size.height, size.width, channels, unit * between(1, 70 / unit)},
                      {.stride = stride, .padding = padding, .dilation = dilation});
  }
}

TEST(Bf16, PointwiseConvolutionsAreExactWithAnyNumberOfChannels) {
  for (const std::int64_t in : {2, 8, 24, 40}) {
    for (const std::int64_t out : {1, 8, 19, 24, 88})
      expect_exact_conv({4, 5, 3, in}, {1, 1, in, out}, {});
  }
}

TEST(Bf16, ConvolutionsOfSeveralBlocksAreExactOnSmallIntegers) {
  expect_exact_conv({4, 19, 18, 3}, {7, 7, 3, 64}, {.stride = 2, .padding = 3});
  expect_exact_conv({4, 17, 17, 131}, {1, 1, 131, 300}, {});
  expect_exact_conv({4, 3, 3, 400}, {3, 3, 400, 104}, {.padding = 1});
}

TEST(Bf16, ConvolutionsOfImagesSmallerThanTheirKernelsAreExactOnSmallIntegers) {
  for (const std::int64_t size : {3, 7}) {
    for (const Extent image :
         {Extent{1, 1}, Extent{1, 2}, Extent{2, 1}, Extent{2, 5}, Extent{3, 3}}) {
      for (const std::int64_t stride : {1, 2}) {
        for (const std::int64_t groups : {1, 2, 16}) {
          expect_exact_conv({4, image.height, image.width, 16}, {size, size, 16 / groups, 16},
                            {.stride = stride, .padding = size / 2, .groups = groups});
        }
      }
    }
  }
}

// With many images and channels, each edge and corner is a product of its own, and so is each tap
// of the kernel's gradient. Some pixels meet no tap inside the image, and some taps no pixel.
TEST(Bf16, ConvolutionsThatLeaveOutThePaddingAreExactOnSmallIntegers) {
  for (const std::int64_t channels : {48, 49}) {
    for (const std::int64_t stride : {1, 2}) {
      expect_exact_conv({16, 4, 5, channels}, {3, 3, channels, 80},
                        {.stride = stride, .padding = 1});
      expect_exact_conv({16, 2, 3, channels}, {3, 2, channels, 80},
                        {.stride = stride, .padding = same, .dilation = 4});
    }
  }
  // The kernel's gradient sums several blocks of pixels.
  expect_exact_conv({300, 2, 2, 24}, {3, 3, 24, 24}, {.padding = 1});
}

// Exact mode relies on this. A large batch leaves out the padding, and one image alone does not.
TEST(Bf16, AnImagesConvolutionHasTheSameBitsInAnyBatch) {
  const Scope scope = Strategy("cpu", {.precision = in_bf16}).scope();
  constexpr std::int64_t images = 64;
  for (const std::int64_t channels : {48, 49}) {
    const Variable kernel("kernel", uniform({3, 3, channels, 256}, 1, -1, 1));
    const Arrays results = eval(
        [&](const Tensors& in) -> Tensors {
          const auto convolved = [&](const Tensor& x) { return conv2d(x, kernel, {.padding = 1}); };
          std::vector<Tensor> alone;
          alone.reserve(images);
          for (std::int64_t i = 0; i < images; ++i)
            alone.push_back(convolved(slice(in["x"], 0, i, i + 1)));
          return {{"together", convolved(in["x"])}, {"alone", concatenate(alone, 0)}};
        },
        {{"x", uniform({images, 3, 3, channels}, 2, -1, 1)}});
    EXPECT_TRUE(near(results["alone"], results["together"], 0)) << channels << " channels";
  }
}

TEST(Bf16, GroupedAndDepthwiseConvolutionsAreExactOnSmallIntegers) {
  for (const std::int64_t size : {3, 5, 7}) {
    for (const std::int64_t stride : {1, 2}) {
      expect_exact_conv({4, 13, 11, 37}, {size, size, 1, 37},
                        {.stride = stride, .padding = same, .groups = 37});
    }
  }
  expect_exact_conv({4, 6, 6, 8}, {3, 3, 4, 6}, {.groups = 2});
}

TEST(Bf16, MatrixProductsInEveryLayoutAreExactOnSmallIntegers) {
  for (const auto& [m, n, k] : {std::array{1, 1, 1}, {9, 17, 33}, {70, 50, 601}, {530, 3, 8}}) {
    for (const bool swaps_a : {false, true}) {
      for (const bool swaps_b : {false, true}) {
        SCOPED_TRACE(fmt::format("{}x{}x{}, transposed {} {}", m, n, k, swaps_a, swaps_b));
        expect_exact(
            [&](const Tensor& a, const Tensor& b) {
              return matmul(swaps_a ? transpose(a) : a, swaps_b ? transpose(b) : b);
            },
            swaps_a ? Shape{k, m} : Shape{m, k}, swaps_b ? Shape{n, k} : Shape{k, n}, {});
      }
    }
  }
}

TEST(Bf16, ProductsOnSequencesAreRoundedOnce) {
  const auto product = [](const Tensor& a, const Tensor& b) { return matmul(a, b); };
  expect_exact(product, {4, 19, 45}, {45, 50}, {true, true, false});
  expect_exact(product, {4, 3, 19, 45}, {4, 3, 45, 21}, {true, true, true});
}

TEST(Bf16, PoolingAfterAConvolutionIsExactOnSmallIntegers) {
  expect_exact(
      [](const Tensor& x, const Tensor& w) {
        return max_pool2d(conv2d(x, w), 3, {.stride = 2, .padding = same});
      },
      {4, 9, 10, 2}, {1, 1, 2, 19}, {true, true, false});
  // A mean that no product reads stays f32. With fewer images than threads, those share the
  // channels.
  expect_exact([](const Tensor& x,
                  const Tensor& w) { return 4 * average_pool2d(conv2d(x, w), 2, {.stride = 1}); },
               {2, 40, 40, 2}, {1, 1, 2, 35}, {false, true, false});
}

// A pair's second half, past the end of an odd row, is the next row's first element.
TEST(Bf16, AnInfinityStaysInItsOwnRow) {
  Array x({2, 3}, {1.F, 2.F, 3.F, INFINITY, 0.F, 0.F});
  const Scope scope = Strategy("cpu", {.precision = in_bf16}).scope();
  EXPECT_EQ(eval([](const Tensor& in) { return matmul(in, full({3, 1}, 1)); }, x),
            Array({2, 1}, {6.F, INFINITY}));
}

// The reference has each rounding as two conversions, and f32's kernels. Another order of a sum can
// tip a rounding, which moves a value by 2^-8 of itself.
TEST(Bf16, RandomGraphsGiveWhatTheirExplicitRoundingsDo) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RandomGraph random(seed, {.rows = seed % 2 == 0 ? 5 : 32});
    const Traced step = trace(random.body, random.inputs);
    const graph::Graph mixed = prepare(step.graph, in_bf16);
    const std::vector<Array> expected = OnEngine(mixed, step, {.fuse = false}).run();
    for (const Options& options : bf16_settings()) {
      const std::vector<Array> actual = OnEngine(mixed, step, options).run();
      for (std::size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(actual[i] == expected[i] || near(actual[i], expected[i], 0x1p-7))
            << "in result " << i;
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::test
