#include <cmath>
#include <set>

#include "lockstep/lockstep.hpp"
#include "replicas/strategies.hpp"
#include "support/random_graph.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_ON_REPLICAS(Split);

/// 1, 2, 3 and so on, as a column.
Array counting(std::int64_t rows) {
  Array x(f32, {rows, 1});
  for (std::int64_t i = 0; i < rows; ++i) x.mutable_values()[i] = static_cast<float>(i + 1);
  return x;
}

Arrays on_one_device(const StepBody& body, const Arrays& inputs) {
  return Strategy().function(body)(inputs);
}

void expect_equal(const Arrays& actual, const Arrays& expected, double tolerance) {
  ASSERT_EQ(actual.names(), expected.names());
  for (const auto& [name, value] : expected) {
    EXPECT_TRUE(near(actual[name], value, tolerance)) << "in " << name;
  }
}

TEST_P(Split, PaddingReachesNoSumExtremeMomentOrGradientEvenWhereItComputesToNaN) {
  const Variable w("w", Array({1, 1}, {2.F}));
  const Variable kernel("kernel", Array({1, 1, 1, 1}, {3.F}));
  const auto body = [&](const Tensors& in) -> Tensors {
    // Padding is 0, and this is the input again wherever it is not.
    const Tensor x = in["x"] * in["x"] / in["x"];
    const Tensor images = reshape(x, {-1, 1, 1, 1});
    return {{"sum", sum(x)},
            {"max", max(-x)},
            {"min", min(x)},
            {"largest_integer", max(cast(-in["x"], i32))},
            {"variance", variance(x + 1e4)},
            {"dense", gradients(sum(matmul(x, w) * x), {w})[0].value},
            {"conv", gradients(sum(conv2d(images, kernel) * images), {kernel})[0].value}};
  };
  for (const int rows : {1, 13}) {
    const Arrays results = eval(body, {{"x", counting(rows)}});
    EXPECT_EQ(results["sum"].item(), rows * (rows + 1) / 2);
    EXPECT_EQ(results["max"].item(), -1);
    EXPECT_EQ(results["min"].item(), 1);
    EXPECT_EQ(results["largest_integer"].item(), -1);
    EXPECT_NEAR(results["variance"].item(), (rows * rows - 1) / 12.0, 1e-4);
    EXPECT_EQ(results["dense"].item(), rows * (rows + 1) * (2 * rows + 1) / 6);
    EXPECT_EQ(results["conv"].item(), results["dense"].item());
  }
}

TEST_P(Split, APenaltyCountsOnceAndClippingActsOnTheSummedGradient) {
  // The data's gradient is (2, 4), though no row's is, and the penalty's is (1, 0).
  const Array x({4, 2}, {100.F, 0.F, -92.F, 0.F, 0.F, -50.F, 0.F, 66.F});
  const Variable w("w", Array({2}, {1.F, 0.F}));
  const SGD optimizer({.learning_rate = 1, .clip = {.global_norm = 2.5}});
  const Arrays results = eval(
      [&](const Tensors& in) -> Tensors {
        const Tensor loss = mean(sum(in["x"] * w, 1)) + 0.5 * sum(square(w));
        optimizer.apply_gradients(gradients(loss, {w}));
        return {{"loss", loss}};
      },
      {{"x", x}});
  EXPECT_NEAR(results["loss"].item(), 2.5, 1e-5);
  EXPECT_TRUE(near(w.value(), Array({2}, {1 - 1.5F, 0 - 2.F}), 1e-5));
}

TEST_P(Split, WhatAStepReturnsOrPrintsIsTheGlobalValueOnce) {
  const auto body = [](const Tensor& x) {
    print("total", sum(x));
    return x * 2;
  };
  ::testing::internal::CaptureStderr();
  const Array doubled = eval(body, counting(5));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(),
            strategy.is_chief() ? "total: f32[] {15}\n" : "");
  EXPECT_EQ(doubled, Array({5, 1}, {2.F, 4.F, 6.F, 8.F, 10.F}));
}

TEST_P(Split, EachRowOfEachStepHasADropoutMaskOfItsOwnAndTheSameAsOnOneDevice) {
  const auto masks_on = [](const Strategy& where) {
    const Scope scope = where.scope();
    const Dropout dropout(0.5);
    const Function step = where.function(
        [&](const Tensors& in) -> Tensors { return {{"y", dropout(in["x"] + 1, training)}}; });
    const Arrays inputs = {{"x", Array(f32, {11, 64})}};
    return concatenate({step(inputs)["y"], step(inputs)["y"]});
  };
  const Array masks = masks_on(strategy);
  std::set<std::vector<float>> distinct;
  for (int row = 0; row < 22; ++row) {
    const auto values = masks.values().subspan(row * 64, 64);
    distinct.emplace(values.begin(), values.end());
  }
  EXPECT_EQ(distinct.size(), 22);
  EXPECT_EQ(masks, masks_on(Strategy()));
}

TEST_P(Split, OpsThatMixRowsGiveTheValuesAndGradientsOfOneDevice) {
  const auto body = [](const Tensors& in) -> Tensors {
    const Tensor& x = in["x"];
    const Tensor mixed = 0.7 * x + 0.3 * reverse(x, 0);
    const Tensor views = concatenate({mixed, tanh(x)}, 0);
    const Tensor similarity = matmul(slice(views, 0, 0, 7), transpose(slice(views, 0, 7, 14)));
    const Tensor matching = log_softmax(similarity, 0) + log_softmax(transpose(similarity), 0);
    const Tensor loss = -sum(matching * one_hot(iota({7}), 7)) + sum(max(x, 0) * x);
    return {{"loss", loss}, {"similarity", similarity}, {"gradient", gradient(loss, x)}};
  };
  const Arrays inputs = {{"x", uniform({7, 7}, 1)}};
  expect_equal(eval(body, inputs), on_one_device(body, inputs), 1e-5);
}

TEST_P(Split, RandomGraphsGiveTheValuesGradientsAndUpdatesOfOneDevice) {
  const auto run = [](const Strategy& where, std::uint64_t seed, std::int64_t rows) {
    const Scope scope = where.scope();
    const RandomGraph graph(seed, {.rows = rows});
    Arrays results = eval(graph.body, graph.inputs);
    for (const Variable& variable : graph.variables) results.set(variable.name(), variable.value());
    return results;
  };
  Random random(strategy.replicas());
  // XLA takes a hundred times as long to compile each.
  const int graphs = GetParam().starts_with("cpu") || GetParam() == "mpi" ? 100 : 20;
  for (int i = 0; i < graphs; ++i) {
    const std::uint64_t seed = random.bits();
    const std::int64_t rows = 1 + random.below(19);
    SCOPED_TRACE("seed " + std::to_string(seed) + ", rows " + std::to_string(rows));
    expect_equal(run(strategy, seed, rows), run(Strategy(), seed, rows), RandomGraph::tolerance);
  }
}

}  // namespace
}  // namespace lockstep::test
