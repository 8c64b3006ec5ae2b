#include <cmath>
#include <future>

#include "backend/cpu/program.hpp"
#include "backend/engine.hpp"
#include "lockstep/ops.hpp"
#include "strategy/compile.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using backend::cpu::BandSizes;
using backend::cpu::CpuProgram;

constexpr BandSizes no_bands{.large_value = SIZE_MAX};

/// Each kind of convolution, with BatchNorm, a gate, pooling and shortcuts. It is smooth, so that
/// another order of sums flips nothing.
class Network {
 public:
  explicit Network(int blocks) : blocks_(blocks) {}

  Traced traced(std::int64_t images, bool trains) {
    const auto body = [&](const Tensors& in) {
      used_ = 0;
      const Tensor y = forward(in["x"], trains);
      Tensors results = {{"y", y}};
      if (!trains) return results;
      for (const auto& [weight, value] : gradients(mean(sum(square(y), -1)), weights_)) {
        results.set(weight.name(), value);
      }
      return results;
    };
    return trace(body, {{"x", uniform({images, 33, 34, 3}, 1)}});
  }

 private:
  Tensor weight(const Shape& shape) {
    const double limit = 2 / std::sqrt(static_cast<double>(shape.with(-1, 1).elements()));
    if (used_ == weights_.size()) {
      weights_.emplace_back("w" + std::to_string(used_), uniform(shape, used_, -limit, limit));
    }
    return weights_[used_++].read();
  }

  Tensor forward(const Tensor& images, bool trains) {
    const auto layer = [&](const Tensor& x, const Shape& kernel, const ConvOptions& options) {
      const Tensor y = conv2d(x, weight(kernel), options);
      const Axes axes = {0, 1, 2};
      const Tensor scale = weight({kernel[3]});
      if (!trains) return y * exp(scale / 9);
      return (y - mean(y, axes)) * (exp(scale / 9) / sqrt(variance(y, axes) + 0.1));
    };
    Tensor x = swish(layer(images, {3, 3, 3, 32}, {.stride = 2, .padding = same}));
    for (int i = 0; i < blocks_; ++i) {
      Tensor y = swish(layer(x, {3, 3, 32, 32}, {.padding = same}));
      y = swish(layer(y, {5, 5, 1, 32}, {.padding = same, .groups = 32}));
      y = y * sigmoid(conv2d(mean(y, {1, 2}, keep_dims), weight({1, 1, 32, 32})));
      x = x + layer(y, {1, 1, 32, 32}, {});
    }
    x = layer(average_pool2d(x, 2), {3, 3, 16, 8}, {.groups = 2});
    return matmul(mean(tanh(x), {1, 2}), weight({8, 5}));
  }

  int blocks_;
  std::vector<Variable> weights_;
  std::size_t used_ = 0;
};

void expect_agreement(bool trains) {
  const Traced step = Network(2).traced(12, trains);
  const graph::Graph graph = prepare(step.graph);
  const std::vector<Array> expected = OnEngine(graph, step, {.fuse = false}).run();
  const std::size_t whole = CpuProgram(graph, {.bands = no_bands}).kernel_count();
  for (const int threads : {1, 2, 3}) {
    // Bands of one image, and of two or more with Winograd's algorithm in them.
    for (const std::int64_t pixels : {1, 90}) {
      SCOPED_TRACE(std::to_string(threads) + " threads, " + std::to_string(pixels) + " pixels");
      const backend::cpu::Options options{.threads = threads,
                                          .bands = {.large_value = 4096, .pixels = pixels}};
      EXPECT_LT(CpuProgram(graph, options).kernel_count(), whole);
      OnEngine engine(graph, step, options);
      const std::vector<Array> actual = engine.run();
      for (std::size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(near(actual[i], expected[i], 1e-5)) << "in result " << i;
      }
      EXPECT_TRUE(engine.run() == actual) << "a rerun gave other bits";
    }
  }
}

TEST(Bands, GiveTheGradientsThatWholeKernelsGive) { expect_agreement(true); }

TEST(Bands, GiveThePredictionsThatWholeKernelsGive) { expect_agreement(false); }

// Trials side by side do that, where they differ only in a rate or a seed.
TEST(Programs, MayBeRunByTwoEnginesAtOnce) {
  const Traced step = Network(1).traced(4, true);
  const graph::Graph graph = prepare(step.graph);
  const auto program = backend::cpu::make_backend({})->compile(graph);
  const auto agrees_with_a_run_alone = [&](std::uint64_t seed) {
    Traced own = step;
    own.inputs = {uniform(step.inputs[0].shape(), seed)};
    const std::vector<Array> expected = OnEngine(graph, own, {}).run();
    OnEngine engine(program, own, {});
    for (int i = 0; i < 20; ++i) {
      if (engine.run() != expected) return false;
    }
    return true;
  };
  std::future<bool> other = std::async(std::launch::async, agrees_with_a_run_alone, 2);
  EXPECT_TRUE(agrees_with_a_run_alone(3));
  EXPECT_TRUE(other.get());
}

/// How much the arena grows for one more block, in activations.
double memory_for_a_block(const BandSizes& sizes) {
  constexpr std::int64_t images = 64;
  const auto arena_for = [&](int blocks) {
    const graph::Graph graph = prepare(Network(blocks).traced(images, true).graph);
    return static_cast<double>(CpuProgram(graph, {.bands = sizes}).arena_size());
  };
  return (arena_for(8) - arena_for(4)) / 4 / (images * 17 * 17 * 32 * sizeof(float));
}

TEST(Recomputing, KeepsOnlyTheConvolutionsResultsAndEveryOtherSum) {
  EXPECT_NEAR(memory_for_a_block({}), 3.5, 0.3);
  EXPECT_GT(memory_for_a_block(no_bands), 7);
}

}  // namespace
}  // namespace lockstep::test
