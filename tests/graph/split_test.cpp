// What the replicas' program looks like. That it computes the right values is in tests/replicas.
#include "graph/passes/split.hpp"

#include "lockstep/lockstep.hpp"
#include "strategy/compile.hpp"
#include "support/random_graph.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"

namespace lockstep::test {
namespace {

using graph::Op;

graph::Graph split_step(const StepBody& body, const Arrays& inputs, int replicas) {
  return graph::split(prepare(trace(body, inputs).graph), replicas);
}

std::int64_t count(const graph::Graph& graph, Op op) {
  return std::ranges::count(graph.nodes, op, &graph::Node::op);
}

bool has_axis_divisible_by(const graph::Graph& graph, std::int64_t size) {
  return std::ranges::any_of(graph.nodes, [&](const graph::Node& node) {
    return node.type.shape.rank() > 1 &&
           std::ranges::any_of(node.type.shape, [&](std::int64_t n) { return n % size == 0; });
  });
}

TEST(Split, AResNetStepGathersNothingAndHoldsNoValueOfTheGlobalBatchsSize) {
  // A prime, which no other axis is a multiple of.
  constexpr std::int64_t batch = 37;
  const Symbol image = input("image", {64, 64, 3}, u8);
  const Symbol features = GlobalAveragePool2D()(models::resnet18({.weights = "none"})(image));
  const Model model(image, Dense(10)(Dropout(0.1)(features)));
  const Adam optimizer;
  const MacroF1 metric;
  const graph::Graph graph = split_step(
      [&](const Tensors& in) -> Tensors {
        const Tensor logits = model(in["image"], training);
        const Tensor loss = mean(cross_entropy(logits, in["label"]));
        optimizer.apply_gradients(gradients(loss, model.trainable_variables()));
        metric.update(logits, in["label"]);
        return {{"loss", loss}};
      },
      {{"image", Array(u8, {batch, 64, 64, 3})}, {"label", Array(i32, {batch})}}, 8);

  EXPECT_EQ(count(graph, Op::all_gather), 0);
  EXPECT_EQ(count(graph, Op::local_shard), 0);
  EXPECT_FALSE(has_axis_divisible_by(graph, batch));
  for (const graph::Node& node : graph.nodes) {
    EXPECT_NE(node.type.shape, Shape{batch}) << graph::name_of(node.op);
  }
  // One each way for 20 BatchNorms, less those that meet, and 45 MB of gradients in two.
  EXPECT_LE(count(graph, Op::all_reduce), 2 * 20 + 2);
  EXPECT_EQ(std::ranges::count_if(graph.nodes,
                                  [](const graph::Node& node) {
                                    return node.op == Op::all_reduce &&
                                           node.type.shape.elements() > 100000;
                                  }),
            2);
}

TEST(Split, BatchNormTakesOneAllReduceForwardAndOneBackward) {
  const BatchNorm norm;
  const Arrays inputs = {{"x", Array(f32, {16, 5})}};
  const auto forward = [&](const Tensors& in) -> Tensors {
    return {{"y", norm(in["x"], training)}};
  };
  const auto both = [&](const Tensors& in) -> Tensors {
    return {{"dx", gradient(sum(tanh(norm(in["x"], training))), in["x"])}};
  };
  EXPECT_EQ(count(split_step(forward, inputs, 4), Op::all_reduce), 1);
  EXPECT_EQ(count(split_step(both, inputs, 4), Op::all_reduce), 2);
}

TEST(Split, TheGradientsOfASharedWeightAreAddedBeforeTheyTravel) {
  const Variable w("w", Array(f32, {5, 5}));
  const graph::Graph graph = split_step(
      [&](const Tensors& in) -> Tensors {
        return {{"g", gradients(sum(tanh(matmul(tanh(matmul(in["x"], w)), w))), {w})[0].value}};
      },
      {{"x", Array(f32, {8, 5})}}, 2);
  ASSERT_EQ(count(graph, Op::all_reduce), 1);
  EXPECT_EQ(std::ranges::find(graph.nodes, Op::all_reduce, &graph::Node::op)->type.shape,
            Shape{25});
}

TEST(Split, AReshapeThatKeepsTheBatchOutermostStaysLocal) {
  const Variable w("w", Array(f32, {4, 4}));
  const graph::Graph graph = split_step(
      [&](const Tensors& in) -> Tensors {
        return {{"y", sum(reshape(matmul(reshape(in["x"], {7, 3, 4}), w), {1, 7, 12}))}};
      },
      {{"x", Array(f32, {7, 12})}}, 3);
  EXPECT_EQ(count(graph, Op::all_gather), 0);
}

TEST(Split, TheRandomGraphsReachGathersAndMaximaOverTheBatch) {
  int gathers = 0;
  int maxima = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const RandomGraph random(seed);
    for (const graph::Node& node : split_step(random.body, random.inputs, 3).nodes) {
      gathers += node.op == Op::all_gather ? 1 : 0;
      maxima += node.op == Op::all_reduce &&
                        node.get<graph::attr::AllReduce>().reduction == graph::Reduction::max
                    ? 1
                    : 0;
    }
  }
  EXPECT_GT(gathers, 0);
  EXPECT_GT(maxima, 0);
}

}  // namespace
}  // namespace lockstep::test
