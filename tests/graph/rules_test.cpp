#include "graph/ops/rules.hpp"

#include <set>

#include "backend/xla/stablehlo/stablehlo.hpp"
#include "lockstep/variable.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"

namespace lockstep::test {
namespace {

using graph::Family;
using graph::Op;

TEST(Rules, EachOpHasARecordOfItsOwn) {
  std::set<std::string_view> names;
  for (const Op op : graph::all_ops()) names.insert(graph::name_of(op));
  EXPECT_EQ(names.size(), graph::all_ops().size());
  const std::tuple<Op, std::string_view, Family> samples[] = {
      {Op::iota, "iota", Family::source},
      {Op::tanh, "tanh", Family::elementwise},
      {Op::slice, "slice", Family::layout},
      {Op::reduce_min, "reduce_min", Family::reduce},
      {Op::matmul, "matmul", Family::matmul},
      {Op::conv_input_grad, "conv_input_grad", Family::conv},
      {Op::sum_pool, "sum_pool", Family::pool},
      {Op::all_gather, "all_gather", Family::collective}};
  for (const auto& [op, name, family] : samples) {
    EXPECT_EQ(graph::name_of(op), name);
    EXPECT_EQ(graph::family_of(op), family);
  }
}

/// As a pass would write it.
Tensor through_bf16(const Tensor& x) {
  const Tensor rounded = graph::emit(Op::convert, {bf16, x.shape()}, {x});
  return graph::emit(Op::convert, graph::type_of(x), {rounded});
}

graph::Graph gradient_through_bf16() {
  const auto body = [](const Tensors& in) -> Tensors {
    return {{"slope", gradient(sum(through_bf16(in["x"])), in["x"])}};
  };
  return trace(body, {{"x", Array(f32, {3})}}).graph;
}

TEST(Rules, AGradientFlowsThroughEveryFloatDType) {
  const graph::Graph graph = gradient_through_bf16();
  const graph::Node& slope = graph[graph.outputs[0]];
  ASSERT_EQ(slope.op, Op::convert);
  EXPECT_EQ(graph[slope.operands[0]].type, (Type{bf16, {3}}));
}

TEST(Rules, Bf16HasTwoBytesAndAStableHloType) {
  EXPECT_EQ((Type{bf16, {3}}.byte_size()), 6);
  const auto module = backend::xla::to_stablehlo(gradient_through_bf16(), MatrixPrecision::f32);
  EXPECT_NE(module.text.find("(tensor<3xf32>) -> tensor<3xbf16>"), std::string::npos);
}

}  // namespace
}  // namespace lockstep::test
