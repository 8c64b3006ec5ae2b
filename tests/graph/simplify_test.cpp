#include "graph/passes/simplify.hpp"

#include <algorithm>

#include "lockstep/ops.hpp"
#include "strategy/compile.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"

namespace lockstep::test {
namespace {

using graph::Graph;
using graph::Op;

Graph prepared(const std::function<Tensor(const Tensor&)>& body) {
  const auto named = [&](const Tensors& in) -> Tensors { return {{"y", body(in["x"])}}; };
  return prepare(trace(named, {{"x", Array(f32, {4, 6})}}).graph);
}

std::int64_t count(const Graph& graph, Op op) {
  return std::ranges::count(graph.nodes, op, &graph::Node::op);
}

TEST(Simplify, RepeatedNodesAreComputedOnce) {
  const Graph graph = prepared([](const Tensor& x) { return exp(x * 2) + exp(x * 2); });
  EXPECT_EQ(count(graph, Op::exp), 1);
  EXPECT_EQ(count(graph, Op::multiply), 1);
  EXPECT_EQ(count(graph, Op::constant), 1);
}

TEST(Simplify, NodesThatDifferOnlyInAnAttributeStayApart) {
  const Graph graph = prepared([](const Tensor& x) {
    return (slice(x, 0, 0, 2) * 2 + slice(x, 0, 2, 4) * 3) * sum(reverse(x, 0) * reverse(x, 1));
  });
  EXPECT_EQ(count(graph, Op::slice), 2);
  EXPECT_EQ(count(graph, Op::reverse), 2);
  EXPECT_EQ(count(graph, Op::constant), 2);
}

TEST(Simplify, NodesThatNoResultNeedsAreRemoved) {
  const Graph graph = prepared([](const Tensor& x) {
    matmul(tanh(x), transpose(x));
    return exp(x);
  });
  EXPECT_EQ(graph.size(), 2) << to_text(graph);
}

TEST(Simplify, WhatDependsOnNoParameterBecomesAConstant) {
  const Graph graph = prepared([](const Tensor& x) {
    return x * sum(sqrt(constant(Array({2}, {9.F, 16.F}))) + full({2}, 1));
  });
  ASSERT_EQ(graph.size(), 4) << to_text(graph);
  const auto folded = std::ranges::find(graph.nodes, Op::constant, &graph::Node::op);
  EXPECT_EQ(folded->get<graph::attr::Constant>().value.item(), 9);
}

TEST(Simplify, ALargeFilledTensorStaysOneNumber) {
  const Graph graph = prepared([](const Tensor&) { return exp(full({1000, 1000}, 2)) + 1; });
  ASSERT_EQ(graph.size(), 2) << to_text(graph);
  EXPECT_EQ(graph[0].type.shape, Shape{});
}

TEST(Simplify, OpsThatChangeNothingDisappear) {
  const Graph graph = prepared([](const Tensor& x) {
    const Tensor same_values = stop_gradient(-(-((0 + x) * 1 / 1 - 0)));
    return reshape(reshape(transpose(transpose(same_values)), {24}), {4, 6});
  });
  EXPECT_EQ(graph.size(), 1) << to_text(graph);
}

TEST(Simplify, AProductWithZeroIsKeptSinceTheOtherSideMayBeNaN) {
  EXPECT_EQ(count(prepared([](const Tensor& x) { return x * 0; }), Op::multiply), 1);
}

TEST(Simplify, MatmulReadsATransposedOperandWhereItLies) {
  const Graph graph = prepared([](const Tensor& x) { return matmul(transpose(x), x); });
  EXPECT_EQ(count(graph, Op::transpose), 0);
}

TEST(Simplify, MatmulTakesTheSwapOutOfALargerTranspose) {
  const Graph graph = prepared([](const Tensor& x) {
    const Tensor heads = transpose(reshape(x, {4, 2, 3}), {1, 0, 2});
    return matmul(heads, transpose(heads));
  });
  EXPECT_EQ(count(graph, Op::transpose), 1) << to_text(graph);
}

TEST(Simplify, GradientsOfSlicesAreJoinedUnlessTheyOverlap) {
  for (const std::int64_t begin : {1, 2, 3}) {
    const auto slope = [begin](const Tensor& x) {
      return gradient(sum(sin(slice(x, 1, 0, 2))) + sum(square(slice(x, 1, begin, 5))), x);
    };
    EXPECT_EQ(count(prepared(slope), Op::concatenate), begin < 2 ? 2 : 1);
    const Array row = eval(slope, Array({1, 6}, std::vector{0.F, 0.F, 1.F, 2.F, 3.F, 4.F}));
    EXPECT_EQ(row, Array({1, 6}, std::vector{1.F, 1.F, begin < 3 ? 2.F : 0.F, 4.F, 6.F, 0.F}));
  }
}

TEST(Simplify, AVariableThatIsAssignedItselfIsNotWritten) {
  const Variable v("v", Array(f32, {2}));
  const Traced step = trace([&](const Tensors&) -> Tensors {
    v.assign(v * 1);
    return {};
  });
  EXPECT_TRUE(prepare(step.graph).updates.empty());
}

TEST(Autodiff, NothingBehindStopGradientIsDifferentiated) {
  const Graph graph =
      prepared([](const Tensor& x) { return gradient(sum(x * stop_gradient(sin(x))), x); });
  EXPECT_EQ(count(graph, Op::sin), 1);
  EXPECT_EQ(count(graph, Op::cos), 0);
}

TEST(Autodiff, AGradientNodeKeepsTheLineOfItsForwardNode) {
  std::string line;
  const Graph graph = prepared([&](const Tensor& x) {
    const Tensor y = (line = this_line(), sin(x));
    return gradient(sum(y), x);
  });
  const auto derivative = std::ranges::find(graph.nodes, Op::cos, &graph::Node::op);
  ASSERT_NE(derivative, graph.nodes.end());
  EXPECT_EQ(to_string(derivative->origin.where) + ":", line);
}

}  // namespace
}  // namespace lockstep::test
