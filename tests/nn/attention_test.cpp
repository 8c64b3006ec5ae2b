#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

/// What is added to the score of a query and a key in an example.
using Bias = std::function<double(std::int64_t example, std::int64_t query, std::int64_t key)>;

double no_bias(std::int64_t /*example*/, std::int64_t /*query*/, std::int64_t /*key*/) { return 0; }

/// Attention in doubles, on `[batch, tokens, heads * depth]`.
Array attend(const Array& q, const Array& k, const Array& v, std::int64_t heads, double scale,
             const Bias& bias = no_bias) {
  const std::int64_t queries = q.shape()[1];
  const std::int64_t keys = k.shape()[1];
  const std::int64_t depth = q.shape()[2] / heads;
  const std::int64_t width = v.shape()[2] / heads;
  std::vector<double> result;
  for (std::int64_t row = 0; row < q.shape()[0] * queries * heads; ++row) {
    const std::int64_t example = row / (queries * heads);
    std::vector<double> sums(width);
    double total = 0;
    for (std::int64_t key = 0; key < keys; ++key) {
      const std::int64_t other = (example * keys + key) * heads + row % heads;
      double score = 0;
      for (std::int64_t i = 0; i < depth; ++i)
        score += q.at(row * depth + i) * k.at(other * depth + i);
      const double share = std::exp(score * scale + bias(example, row / heads % queries, key));
      total += share;
      for (std::int64_t i = 0; i < width; ++i) sums[i] += share * v.at(other * width + i);
    }
    for (const double sum : sums) result.push_back(total > 0 ? sum / total : 0);
  }
  return floats(q.shape().with(2, heads * width), result);
}

class Attention : public ::testing::Test {
 protected:
  [[nodiscard]] Array run(const std::function<AttentionOptions()>& options) const {
    const StepBody body = [&](const Tensors& x) -> Tensors {
      return {{"y", scaled_dot_product_attention(x["q"], x["k"], x["v"], options())}};
    };
    return eval(body, {{"q", q}, {"k", k}, {"v", v}})["y"];
  }

  const Array q = uniform({2, 3, 4}, 1, -2, 2);
  const Array k = uniform({2, 5, 4}, 2, -2, 2);
  const Array v = uniform({2, 5, 6}, 3);
};

TEST_F(Attention, WeighsValuesByTheSoftmaxOfScaledProducts) {
  EXPECT_TRUE(near(run([] { return AttentionOptions(); }), attend(q, k, v, 1, 0.5), 1e-6));
  EXPECT_TRUE(near(run([] { return AttentionOptions{.scale = 2}; }), attend(q, k, v, 1, 2), 1e-5));
}

TEST_F(Attention, IgnoresLaterAndMaskedKeysAndGivesZerosWhereNoneIsLeft) {
  const Bias causal = [](auto, auto query, auto key) { return key <= query ? 0 : -INFINITY; };
  EXPECT_TRUE(near(run([] { return AttentionOptions{.causal = true}; }),
                   attend(q, k, v, 1, 0.5, causal), 1e-6));
  // The second example hides its first key, which is all that its first query could see.
  const Array shown = floats({2, 1, 5}, {1, 0, 1, 1, 1, 0, 1, 1, 0, 1});
  const Bias both = [&](auto example, auto query, auto key) {
    return causal(example, query, key) + std::log(shown.at(example * 5 + key));
  };
  const Array expected = attend(q, k, v, 1, 0.5, both);
  EXPECT_EQ(expected.at(3 * 6), 0);
  EXPECT_TRUE(
      near(run([&] { return AttentionOptions{constant(shown) > 0, true}; }), expected, 1e-6));
  EXPECT_TRUE(
      near(run([&] { return AttentionOptions{log(constant(shown)), true}; }), expected, 1e-6));
}

TEST_F(Attention, AddsAFloatMaskToTheScores) {
  const Array added = uniform({3, 5}, 4);
  const Bias bias = [&](auto, auto query, auto key) { return added.at(query * 5 + key); };
  EXPECT_TRUE(near(run([&] { return AttentionOptions{constant(added)}; }),
                   attend(q, k, v, 1, 0.5, bias), 1e-6));
}

TEST_F(Attention, GivesZeroGradientsWhereEveryKeyIsMasked) {
  const auto slope = [](const Tensor& x) {
    const Tensor mask = full({3, 3}, -INFINITY);
    return gradient(sum(scaled_dot_product_attention(x, x, x, {mask})), x);
  };
  EXPECT_TRUE(near(eval(slope, q), Array(f32, q.shape()), 0));
}

TEST_F(Attention, IsMarkedAsAComposite) {
  const StepBody body = [](const Tensors& x) -> Tensors {
    return {{"y", scaled_dot_product_attention(x["q"], x["k"], x["v"], {.causal = true})}};
  };
  const graph::Graph graph = trace(body, {{"q", q}, {"k", k}, {"v", v}}).graph;
  const graph::Composite* mark = find_composite(graph, "lockstep.attention", graph.outputs[0]);
  ASSERT_NE(mark, nullptr);
  EXPECT_EQ(mark->inputs.size(), 3);
  EXPECT_EQ(mark->settings["scale"], 0.5);
  EXPECT_EQ(mark->settings["causal"], 1);
}

TEST_F(Attention, RefusesShapesThatDoNotMatch) {
  const auto swapped = [&](const Tensor& x) {
    return scaled_dot_product_attention(x, constant(v), constant(k));
  };
  EXPECT_TRUE(fails_with([&] { eval(swapped, q); }, {"f32[2, 5, 6]", "[..., keys, depth]"}));
  const auto wide_mask = [] { return AttentionOptions{full({4, 2, 3, 5}, 0)}; };
  EXPECT_TRUE(fails_with([&] { (void)run(wide_mask); }, {"mask", "[2, 3, 5]"}));
}

/// `x` through the Dense layer of that name, in doubles.
Array projected(const Layer& layer, const std::string& name, const Array& x) {
  const Array kernel = layer.weights()[name + "/kernel"].value();
  const Array bias = layer.weights()[name + "/bias"].value();
  const std::int64_t inputs = kernel.shape()[0];
  const std::int64_t outputs = kernel.shape()[1];
  std::vector<double> result;
  for (std::int64_t row = 0; row < x.elements() / inputs; ++row) {
    for (std::int64_t out = 0; out < outputs; ++out) {
      result.push_back(bias.at(out));
      for (std::int64_t in = 0; in < inputs; ++in) {
        result.back() += x.at(row * inputs + in) * kernel.at(in * outputs + out);
      }
    }
  }
  return floats(x.shape().with(-1, outputs), result);
}

TEST_F(Attention, MultiHeadProjectsAttendsInEachHeadAndProjectsBack) {
  const MultiHeadAttention layer(2, 4, {.value_dim = 3, .output_shape = {7}});
  const Array shown = floats({2, 1, 5}, {1, 0, 1, 1, 1, 0, 1, 1, 0, 1});
  const auto listed = [&](const Tensor& x) {
    return layer(std::vector{x, constant(v), constant(k), constant(shown.cast(i32))});
  };
  eval(listed, q);
  layer.weights()["value/bias"].set_value(uniform({6}, 5));
  const Array heads = attend(
      projected(layer, "query", q), projected(layer, "key", k), projected(layer, "value", v), 2,
      0.5, [&](auto example, auto, auto key) { return std::log(shown.at(example * 5 + key)); });
  const Array expected = projected(layer, "attention_output", heads);
  EXPECT_EQ(expected.shape(), (Shape{2, 3, 7}));
  EXPECT_TRUE(near(eval(listed, q), expected, 1e-5));
  const auto named = [&](const Tensor& x) {
    const Tensors inputs = {{"attention_mask", constant(shown)},
                            {"key", constant(k)},
                            {"value", constant(v)},
                            {"query", x}};
    return layer(inputs)["output"];
  };
  EXPECT_TRUE(near(eval(named, q), expected, 1e-5));
}

TEST_F(Attention, MultiHeadAttendsAmongAllPixelsOfAnImage) {
  const MultiHeadAttention layer(2, 3);
  const Array image = uniform({2, 2, 3, 4}, 1);
  const auto call = [&](const Tensor& x) { return layer(x); };
  EXPECT_TRUE(
      near(eval(call, image), eval(call, image.reshape({2, 6, 4})).reshape(image.shape()), 1e-6));
}

TEST_F(Attention, MultiHeadDropsWeightsInTrainingAloneAndSurvivesSaving) {
  const TempDir dir;
  const Sequential model(input("x", {3, 4}), {MultiHeadAttention(2, 3,
                                                                 {.value_dim = 5,
                                                                  .dropout = 0.5,
                                                                  .use_bias = false,
                                                                  .output_shape = {2, 2},
                                                                  .use_causal_mask = true})});
  const Array predicted = model.predict(q);
  EXPECT_EQ(predicted.shape(), (Shape{2, 3, 2, 2}));
  EXPECT_EQ(model.predict(q), predicted);
  EXPECT_FALSE(near(eval([&](const Tensor& x) { return model(x, training); }, q), predicted, 1e-2));
  model.save(dir.path());
  EXPECT_EQ(load(dir.path()).predict(q), predicted);
}

TEST_F(Attention, MultiHeadRefusesWrongSettingsAndInputs) {
  EXPECT_TRUE(fails_with([] { MultiHeadAttention(0, 4); }, {this_line(), "heads"}));
  const MultiHeadAttention layer(2, 4);
  EXPECT_TRUE(
      fails_with([&] { layer(input("x", {4})); }, {this_line(), "[batch, tokens, features]"}));
  const Symbol x = input("x", {3, 4});
  const Named<Symbol> misnamed = {{"query", x}, {"values", x}};
  EXPECT_TRUE(fails_with([&] { layer(misnamed); }, {this_line(), "\"values\"", "\"value\""}));
}

}  // namespace
}  // namespace lockstep::test
