// Marks, and the mistakes of a custom gradient. Its values are in tests/conformance.
#include "lockstep/composite.hpp"

#include "graph/trace.hpp"
#include "lockstep/activations.hpp"
#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "strategy/compile.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"

namespace lockstep::test {
namespace {

using graph::Graph;
using graph::Op;
using Ids = std::vector<graph::Id>;
using List = std::vector<Tensor>;
using Body = std::function<Tensor(const Tensor&)>;

/// The input is node 0.
Traced traced(const Body& body) {
  const auto named = [&](const Tensors& in) -> Tensors { return {{"y", body(in["x"])}}; };
  return trace(named, {{"x", uniform({4, 6}, 1)}});
}

/// The mark that spans a whole graph.
const graph::Composite& only_mark(const Graph& graph, const std::string& name) {
  EXPECT_EQ(graph.composites.size(), 1);
  const graph::Composite& mark = graph.composites.at(0);
  EXPECT_EQ(graph::find_composite(graph, name, graph.outputs[0]), &mark);
  EXPECT_EQ(mark.inputs.at(0), 0);
  EXPECT_EQ(mark.outputs, graph.outputs);
  return mark;
}

/// The first element of the variable that a node reads.
double weight_at(const Traced& step, graph::Id id) {
  return step.variables.at(step.graph[id].get<graph::attr::Parameter>().index - 1).at(0);
}

TEST(Composites, ActivationsAreMarkedWithTheirAxisCountedFromTheFront) {
  const Graph last = traced([](const Tensor& x) { return softmax(x); }).graph;
  EXPECT_EQ(only_mark(last, "lockstep.softmax").settings["axis"], 1);
  const Graph first = traced([](const Tensor& x) { return log_softmax(x, -2); }).graph;
  EXPECT_EQ(only_mark(first, "lockstep.log_softmax").settings["axis"], 0);
  const Graph smooth = traced([](const Tensor& x) { return gelu(x); }).graph;
  EXPECT_EQ(only_mark(smooth, "lockstep.gelu").inputs, Ids{0});
}

TEST(Composites, LayerNormIsMarkedWithItsScaleAndOffset) {
  const LayerNorm norm({.epsilon = 0.25});
  const Traced step = traced([&](const Tensor& x) { return norm(x); });
  const graph::Composite& mark = only_mark(step.graph, "lockstep.layer_norm");
  EXPECT_EQ(mark.settings["epsilon"], 0.25);
  ASSERT_EQ(mark.inputs.size(), 3);
  EXPECT_EQ(weight_at(step, mark.inputs[1]), 1);
  EXPECT_EQ(weight_at(step, mark.inputs[2]), 0);
}

TEST(Composites, BatchNormIsMarkedWithTheMomentsThatItUses) {
  const BatchNorm norm({.epsilon = 0.5, .gamma_initializer = filled_with(3)});
  const Traced step = traced([&](const Tensor& x) { return norm(x, inference); });
  const graph::Composite& mark = only_mark(step.graph, "lockstep.batch_norm");
  EXPECT_EQ(mark.settings["epsilon"], 0.5);
  std::vector<double> weights;
  for (const graph::Id id : std::span(mark.inputs).subspan(1))
    weights.push_back(weight_at(step, id));
  EXPECT_EQ(weights, (std::vector<double>{3, 0, 0, 1}));

  const Graph graph = traced([&](const Tensor& x) { return norm(x, training); }).graph;
  const Ids& inputs = only_mark(graph, "lockstep.batch_norm").inputs;
  EXPECT_EQ(graph[graph[inputs.at(3)].operands.at(0)].op, Op::reduce_sum);
  EXPECT_EQ(graph[graph[inputs.at(4)].operands.at(0)].op, Op::reduce_deviation);
}

TEST(Composites, AMarkLeavesTheCompiledGraphAsItWas) {
  const auto compiled = [](bool marked) {
    return graph::fingerprint(prepare(traced([&](const Tensor& x) {
                                        const Tensor y = -exp(x * 1);
                                        if (marked) mark_composite("mine", {x}, {y});
                                        return gradient(sum(-y * exp(x)), x);
                                      }).graph));
  };
  EXPECT_EQ(compiled(true), compiled(false));
}

TEST(Composites, AMarkFollowsItsNodesThroughSimplificationAndGoesWithThem) {
  const Graph graph = prepare(traced([](const Tensor& x) {
                                log_softmax(x);
                                return softmax(x + (full({}, 2) - 2), 0);
                              }).graph);
  EXPECT_EQ(only_mark(graph, "lockstep.softmax").settings["axis"], 0);
}

TEST(Composites, AMarkThatLeavesOutAWeightIsRefused) {
  const Variable scale("scale", Array(f32, {6}));
  const Body body = [&](const Tensor& x) { return mark_composite("mine", {x}, {x * scale}), x; };
  EXPECT_TRUE(fails_with([&] { traced(body); }, {"composite_test.cpp:", "\"mine\"", "f32[6]"}));
}

TEST(Composites, AMarkNeedsANameAnInputAndAnOutput) {
  const auto refused = [](const Body& body) {
    return fails_with([&] { traced(body); }, {"needs a name"});
  };
  EXPECT_TRUE(refused([](const Tensor& x) { return mark_composite("", {x}, {x}), x; }));
  EXPECT_TRUE(refused([](const Tensor& x) { return mark_composite("mine", {}, {x}), x; }));
  EXPECT_TRUE(refused([](const Tensor& x) { return mark_composite("mine", {x}, {}), x; }));
}

/// Whether a rule for 2 * x fails at the caller's line, as that of `custom_gradient`.
::testing::AssertionResult rule_is_refused(const std::function<List(const Tensor&)>& rule,
                                           std::vector<std::string> parts,
                                           Location where = Location::current()) {
  parts.push_back(this_line(where));
  const Body body = [&](const Tensor& x) {
    return gradient(sum(custom_gradient({x}, 2 * x, rule, where)), x);
  };
  return fails_with([&] { traced(body); }, parts);
}

TEST(CustomGradientErrors, AWrongCountShapeOrDTypeIsReportedAtTheLineThatGaveTheRule) {
  const auto two = [](const Tensor& g) { return List{g, g}; };
  const auto summed = [](const Tensor& g) { return List{sum(g, 0)}; };
  const auto integers = [](const Tensor& g) { return List{cast(g, i32)}; };
  EXPECT_TRUE(rule_is_refused(two, {"inputs, 1, but gave 2"}));
  EXPECT_TRUE(rule_is_refused(summed, {"input 0", "f32[6]", "f32[4, 6]"}));
  EXPECT_TRUE(rule_is_refused(integers, {"i32[4, 6]", "f32[4, 6]"}));
  EXPECT_TRUE(rule_is_refused(nullptr, {"a function for the gradient"}));
}

TEST(CustomGradientErrors, AWeightThatIsNoInputIsRefusedOnlyWhenItsGradientIsWanted) {
  const Variable scale("scale", Array(f32, {6}));
  const auto loss = [&](const Tensor& x) {
    return sum(custom_gradient({x}, x * scale, [](const Tensor& g) { return List{g}; }));
  };
  EXPECT_NO_THROW(traced([&](const Tensor& x) { return gradient(loss(x), x); }));
  const Body wanted = [&](const Tensor& x) { return gradients(loss(x), {scale})[0].value; };
  EXPECT_TRUE(fails_with([&] { traced(wanted); }, {"f32[6]", "other than through its inputs"}));
}

TEST(CustomGradientLifetime, ARuleThatHoldsATensorDoesNotKeepItsTraceAlive) {
  std::weak_ptr<graph::Trace> trace;
  traced([&](const Tensor& x) {
    trace = graph::Trace::current().weak_from_this();
    return custom_gradient({x}, x, [x](const Tensor& g) { return List{g * x}; });
  });
  EXPECT_TRUE(trace.expired());
}

}  // namespace
}  // namespace lockstep::test
