#include "graph/passes/split.hpp"
#include "strategy/compile.hpp"
#include "support/small_vit.hpp"
#include "support/strategies.hpp"
#include "support/tracing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_ON_EACH_STRATEGY(Transformers, "cpu:8", "xla-cpu:8");

/// Ten steps in batches of 26, which eight replicas cannot share evenly.
void expect_agreement(const Strategy& strategy, const std::function<std::vector<Layer>()>& layers) {
  const auto train = [&](const Strategy& where) {
    const Scope scope = where.scope();
    const Sequential model(input("image", {8, 8, 3}, u8), layers());
    const Arrays start = values_of(model);
    model.compile({.optimizer = SGD({.learning_rate = 0.01}), .loss = CrossEntropy()});
    const History history = model.fit(augmented_pictures(130, 26), {.epochs = 2, .verbose = false});
    return Trained{start, values_of(model), history};
  };
  const Trained actual = train(strategy);
  const Trained expected = train(Strategy());
  EXPECT_TRUE(actual.start == expected.start);
  EXPECT_LT(drift(expected.weights, actual.weights, expected.start), drift_limit);
  EXPECT_NEAR(actual.history[1]["loss"], expected.history[1]["loss"], 1e-5);
}

TEST_P(Transformers, AViTWithResampledPositionsAgreesWithOneDevice) {
  expect_agreement(strategy, [] { return std::vector<Layer>{small_vit("token"), Dense(3)}; });
}

TEST_P(Transformers, CausalAttentionWithDropoutAgreesWithOneDevice) {
  expect_agreement(strategy, [] {
    return std::vector<Layer>{Rescaling(1.0 / 64, {.offset = -2}), Reshape({16, 12}),
                              MultiHeadAttention(2, 4, {.dropout = 0.25, .use_causal_mask = true}),
                              Flatten(), Dense(3)};
  });
}

TEST(ViT, ItsSplitStepGathersNothing) {
  const Sequential model(input("image", {8, 8, 3}, u8), {small_vit("token"), Dense(3)});
  const StepBody step = [&](const Tensors& batch) -> Tensors {
    const Tensor loss = mean(cross_entropy(model(batch["image"], training), batch["label"]));
    SGD().apply_gradients(gradients(loss, model.trainable_variables()));
    return {{"loss", loss}};
  };
  const Arrays batch = {{"image", Array(u8, {37, 8, 8, 3})}, {"label", Array(i32, {37})}};
  const graph::Graph graph = graph::split(prepare(trace(step, batch).graph), 8);
  EXPECT_EQ(std::ranges::count(graph.nodes, graph::Op::all_gather, &graph::Node::op), 0);
  EXPECT_EQ(std::ranges::count(graph.nodes, graph::Op::local_shard, &graph::Node::op), 0);
}

}  // namespace
}  // namespace lockstep::test
