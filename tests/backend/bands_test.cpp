#include <cmath>
#include <future>

#include "backend/cpu/program.hpp"
#include "backend/engine.hpp"
#include "graph/passes/split.hpp"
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
  // The last two make teams of two threads and of three.
  for (const int threads : {1, 2, 3, 8, 13}) {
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

TEST(Bands, InExactModeGiveTheSameBitsWhateverIsFusedAndOnAnyThreadsOrReplicas) {
  constexpr std::int64_t images = 24;
  const Traced step = Network(1).traced(images, true);
  const auto run = [&](int replicas, backend::cpu::Options options) {
    options.transport = backend::cpu::make_local_transport(replicas);
    const auto replication = graph::Replication::exact(replicas, images);
    return OnEngine(graph::split(prepare(step.graph), replication), step, options).run();
  };
  const std::vector<Array> expected = run(1, {.fuse = false});
  const std::vector<Array> usual = OnEngine(prepare(step.graph), step, {}).run();
  for (std::size_t i = 0; i < usual.size(); ++i) EXPECT_TRUE(near(expected[i], usual[i], 1e-5));
  for (const int threads : {1, 3, 8, 13}) {
    for (const int replicas : {1, 4}) {
      EXPECT_TRUE(run(replicas, {.threads = threads, .bands = {.large_value = 4096}}) == expected)
          << threads << " threads, " << replicas << " replicas";
    }
  }
}

TEST(Bands, AreMadeOnThreadsThatDoNotDivideTheBatchOrOutnumberIt) {
  const graph::Graph graph = prepare(Network(1).traced(32, true).graph);
  const std::size_t whole = CpuProgram(graph, {.bands = no_bands}).kernel_count();
  for (const int threads : {10, 13, 14, 15, 17, 24, 32, 48, 64, 96, 128}) {
    const backend::cpu::Options options{.threads = threads,
                                        .bands = {.large_value = 4096, .pixels = 1}};
    EXPECT_LT(CpuProgram(graph, options).kernel_count(), whole) << "on " << threads;
  }
}

/// Attention and a dense layer on sequences, with a concatenation.
Traced traced_sequences() {
  const Variable mix("mix", uniform({24, 48}, 1, -0.3, 0.3));
  const Variable out("out", uniform({40, 7}, 2, -0.3, 0.3));
  const auto body = [&](const Tensors& in) {
    const Tensor heads =
        transpose(reshape(matmul(tanh(in["x"]), mix), {12, 19, 3, 16}), {0, 2, 1, 3});
    const Tensor mixed = matmul(softmax(matmul(heads, transpose(heads))), heads);
    const Tensor y = matmul(concatenate({sum(mixed, 1), in["x"]}, -1), out);
    Tensors results = {{"y", y}};
    for (const auto& [weight, value] : gradients(mean(square(y)), {mix, out})) {
      results.set(weight.name(), value);
    }
    return results;
  };
  return trace(body, {{"x", uniform({12, 19, 24}, 3)}});
}

TEST(Bands, TakeSequencesThroughMatrixProductsAndConcatenations) {
  const Traced step = traced_sequences();
  // In bf16, another order of a sum can tip a rounding, which moves a value by 2^-8 of itself.
  for (const auto& [precision, tolerance] :
       {std::pair{MatrixPrecision::f32, 1e-5}, {MatrixPrecision::bf16, 0x1p-7}}) {
    const graph::Graph graph = prepare(step.graph, precision);
    backend::cpu::Options options{.threads = 2,
                                  .precision = precision,
                                  .bf16_products = backend::cpu::Bf16Products::own,
                                  .bands = no_bands};
    const std::vector<Array> expected = OnEngine(graph, step, options).run();
    const std::size_t whole = CpuProgram(graph, options).kernel_count();
    options.bands = {.large_value = 1, .pixels = 30};
    EXPECT_LT(CpuProgram(graph, options).kernel_count(), whole / 2);
    for (const int threads : {2, 8}) {
      options.threads = threads;
      const std::vector<Array> actual = OnEngine(graph, step, options).run();
      for (std::size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(near(actual[i], expected[i], tolerance))
            << "in result " << i << " on " << threads;
      }
    }
  }
}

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
double memory_for_a_block(const BandSizes& sizes,
                          MatrixPrecision precision = MatrixPrecision::f32) {
  constexpr std::int64_t images = 64;
  const auto arena_for = [&](int blocks) {
    const graph::Graph graph = prepare(Network(blocks).traced(images, true).graph, precision);
    return static_cast<double>(
        CpuProgram(graph, {.precision = precision, .bands = sizes}).arena_size());
  };
  return (arena_for(8) - arena_for(4)) / 4 / (images * 17 * 17 * 32 * sizeof(float));
}

TEST(Recomputing, KeepsOnlyTheConvolutionsResultsAndEveryOtherSum) {
  EXPECT_NEAR(memory_for_a_block({}), 3.5, 0.3);
  EXPECT_GT(memory_for_a_block(no_bands), 7);
}

TEST(Recomputing, KeepsNeitherAttentionsScoresNorWhatADenseLayerReads) {
  const Shape tokens = {16, 512, 32};
  const Variable w("w", Array(f32, {32, 32}));
  const auto arena_for = [&](int blocks) {
    const auto body = [&](const Tensors& in) -> Tensors {
      Tensor x = in["x"];
      for (int i = 0; i < blocks; ++i) {
        const Tensor y = matmul(tanh(x) * x, w);
        x = matmul(softmax(matmul(y, transpose(y))), y);
      }
      return {{"slope", gradients(sum(x), {w})[0].value}};
    };
    const Traced step = trace(body, {{"x", Array(f32, tokens)}});
    return static_cast<double>(CpuProgram(prepare(step.graph), {.threads = 128}).arena_size());
  };
  // With eight threads for each sequence there are no bands, which would hide it all.
  // What is left is x, y and the softmax's two statistics. The scores alone would be 16.
  EXPECT_NEAR((arena_for(8) - arena_for(4)) / 4 / (tokens.elements() * sizeof(float)), 2, 0.3);
}

TEST(Bf16Storage, HalvesWhatTheBackwardPassKeeps) {
  EXPECT_NEAR(memory_for_a_block({}, MatrixPrecision::bf16), 3.5 / 2, 0.3);
}

TEST(EarlyUpdates, KeepTheArenaFromHoldingEveryGradient) {
  constexpr std::int64_t layers = 8;
  const Shape shape = {512, 512};
  std::vector<Variable> weights;
  weights.reserve(layers);
  for (int i = 0; i < layers; ++i) weights.emplace_back("w" + std::to_string(i), Array(f32, shape));
  const auto body = [&](const Tensors& in) -> Tensors {
    Tensor x = in["x"];
    for (const Variable& weight : weights) x = tanh(matmul(x, weight));
    for (const auto& [weight, value] : gradients(sum(x), weights)) weight.assign(weight - value);
    return {};
  };
  const CpuProgram program(prepare(trace(body, {{"x", uniform({2, 512}, 1)}}).graph), {});
  EXPECT_LT(program.arena_size(), 2 * shape.elements() * sizeof(float));
  EXPECT_EQ(program.plan().in_place.size(), layers);
}

}  // namespace
}  // namespace lockstep::test
