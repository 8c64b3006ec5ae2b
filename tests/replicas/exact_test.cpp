#include "support/random_graph.hpp"
#include "support/small_vit.hpp"
#include "support/strategies.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

class Exact : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!GetParam().starts_with("cpu") && GetParam() != "mpi") GTEST_SKIP() << "XLA is not exact.";
  }

  static Strategy exact(int threads, MatrixPrecision precision = MatrixPrecision::f32) {
    return Strategy(GetParam(), {.threads = threads, .precision = precision, .exact = true});
  }

  static Strategy alone(MatrixPrecision precision = MatrixPrecision::f32) {
    return Strategy("cpu", {.threads = 1, .precision = precision, .exact = true});
  }
};

INSTANTIATE_TEST_SUITE_P(, Exact,
                         ::testing::ValuesIn(strategy_names({"cpu", "cpu:2", "cpu:3", "cpu:8"})),
                         [](const auto& each) { return identifier(each.param); });

constexpr std::array both_precisions = {MatrixPrecision::f32, MatrixPrecision::bf16};

::testing::AssertionResult same_bits(const Arrays& actual, const Arrays& expected) {
  for (const auto& [name, value] : expected) {
    if (std::ranges::equal(actual[name].memory(), value.memory())) continue;
    return ::testing::AssertionFailure()
           << name << " differs: " << near(actual[name], value, 0).message();
  }
  return ::testing::AssertionSuccess();
}

/// The results of a second call, and the variables after it.
Arrays run_random_graph(const Strategy& strategy, std::uint64_t seed, std::int64_t rows) {
  const Scope scope = strategy.scope();
  const RandomGraph random(seed, {.rows = rows});
  const Function step = strategy.function(random.body);
  step(random.inputs);
  Arrays results = step(random.inputs);
  for (const Variable& variable : random.variables) results.set(variable.name(), variable.value());
  return results;
}

TEST_P(Exact, RandomGraphsGiveTheSameBitsAtAnyBatchSizeAndThreadCount) {
  Random random(std::hash<std::string>()(GetParam()));
  for (int round = 0; round < 60; ++round) {
    const std::int64_t seed = random.below(1000000);
    const std::int64_t rows = 1 + random.below(round % 6 == 0 ? 1200 : 70);
    const int threads = 1 + static_cast<int>(random.below(16));
    const MatrixPrecision precision = both_precisions[round % 4 / 3];
    SCOPED_TRACE(::testing::Message()
                 << "seed " << seed << ", " << rows << " rows, " << threads << " threads");
    const Arrays actual = run_random_graph(exact(threads, precision), seed, rows);
    ASSERT_TRUE(same_bits(actual, run_random_graph(alone(precision), seed, rows)));
    if (precision != MatrixPrecision::f32) continue;
    for (const auto& [name, usual] : run_random_graph(Strategy(), seed, rows)) {
      ASSERT_TRUE(near(actual[name], usual, RandomGraph::tolerance)) << name;
    }
  }
}

/// Every method of convolution, on images that are large enough for threads to share.
std::vector<Layer> convolutions() {
  return {Rescaling(1.0 / 255),
          UpSampling2D(3),
          Conv2D(32, 3, {.padding = same}),
          BatchNorm(),
          Activation("relu"),
          Conv2D(32, 3, {.padding = same}),
          GroupNorm(4),
          MaxPool2D(2),
          DepthwiseConv2D(3, {.padding = same}),
          Conv2D(48, 1),
          Conv2D(32, 3, {.stride = 2, .groups = 2}),
          BatchNorm(),
          Conv2D(32, 3, {.padding = same}),
          GlobalAveragePool2D(),
          Dropout(0.25),
          Dense(3)};
}

std::vector<Layer> transformer() { return {UpSampling2D(2), small_vit("token"), Dense(3)}; }

Model model_of(const std::vector<Layer>& layers) {
  return Sequential(input("image", {8, 8, 3}, u8), layers);
}

/// The weights, the history and the predictions. The last batches have 3 rows and 5.
Arrays whole_run(const Strategy& strategy, std::vector<Layer> (*layers)()) {
  const Scope scope = strategy.scope();
  const Model model = model_of(layers());
  model.compile({.optimizer = Adam({.clip = {.global_norm = 0.5}}),
                 .loss = CrossEntropy(),
                 .metrics = {Accuracy(), MacroF1()},
                 .mix = MixUp()});
  const data::Dataset validation = data::arrays(pictures(23)).batch(18);
  const History history = model.fit(augmented_pictures(63, 30),
                                    {.epochs = 2, .validation = validation, .verbose = false});
  Arrays results = values_of(model);
  for (const char* score : {"loss", "accuracy", "val_loss", "val_macro_f1"}) {
    results.set(score, Array::scalar(std::bit_cast<std::int64_t>(history[1][score])));
  }
  for (const auto& [name, rows] : model.predict(validation)) results.set(name, rows);
  return results;
}

TEST_P(Exact, AWholeRunGivesTheSameBits) {
  for (const MatrixPrecision precision : both_precisions) {
    for (const auto layers : {convolutions, transformer}) {
      const Arrays expected = whole_run(alone(precision), layers);
      for (const int threads : {3, 16}) {
        EXPECT_TRUE(same_bits(whole_run(exact(threads, precision), layers), expected))
            << threads << " threads";
      }
    }
  }
}

TEST_P(Exact, APredictionDoesNotDependOnItsBatch) {
  const data::Dataset rows = data::arrays(pictures(37));
  for (const MatrixPrecision precision : both_precisions) {
    for (const auto layers : {convolutions, transformer}) {
      const Scope scope = exact(5, precision).scope();
      const Model model = model_of(layers());
      const Arrays expected = model.predict(rows.batch(37));
      for (const int batch : {1, 2, 16}) {
        EXPECT_TRUE(same_bits(model.predict(rows.batch(batch)), expected))
            << "in batches of " << batch;
      }
    }
  }
}

TEST_P(Exact, AnEmbeddingsGradientGivesTheSameBits) {
  const auto gradient_on = [](const Strategy& strategy) {
    const Scope scope = strategy.scope();
    const Variable table("table", uniform({11, 40}, 1));
    const auto step = [&](const Tensors& in) -> Tensors {
      const Tensor rows = gather(table, cast(in["x"] * 11, i32));
      return {{"g", gradients(sum(sin(rows * reshape(in["x"], {45, 9, 1}))), {table})[0].value}};
    };
    return eval(step, {{"x", uniform({45, 9}, 2, 0, 1)}});
  };
  EXPECT_TRUE(same_bits(gradient_on(exact(3)), gradient_on(alone())));
}

TEST_P(Exact, AVarianceSurvivesALargeMean) {
  // The first column is constant, and the second takes three neighbouring floats in turn.
  Array x(f32, {33, 2});
  for (std::int64_t row = 0; row < 33; ++row) {
    x.mutable_values()[2 * row] = 1e25F;
    x.mutable_values()[2 * row + 1] = 1e6F + static_cast<float>(row % 3) / 16;
  }
  const Scope scope = exact(2).scope();
  const Array actual = eval([](const Tensor& all) { return variance(all, 0); }, x);
  EXPECT_EQ(actual.at(0), 0);
  EXPECT_NEAR(actual.at(1), 2.0 / 3 / 256, 1e-8);
}

TEST(ExactMode, IsRefusedByXlaAndKeepsAutoOnTheCpuEngine) {
  for (const char* name : {"gpu", "tpu", "xla-cpu:2", "mpi:gpu", "gpu:h100"}) {
    EXPECT_TRUE(fails_with([&] { Strategy(name, {.exact = true}); },
                           {"cannot be exact", "order of its sums", "deterministic"}));
  }
  const Strategy chosen("auto", {.exact = true});
  EXPECT_TRUE(chosen.name() == "cpu" || chosen.name() == "mpi");
  EXPECT_TRUE(chosen.is_exact());
}

}  // namespace
}  // namespace lockstep::test
