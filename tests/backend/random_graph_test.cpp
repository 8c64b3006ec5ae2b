#include "support/random_graph.hpp"

#include "backend/engine.hpp"
#include "graph/passes/simplify.hpp"
#include "strategy/compile.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

/// The graph as it was traced. A back end never sees `stop_gradient`, so that becomes a copy.
graph::Graph unsimplified(const graph::Graph& traced) {
  graph::Graph result = graph::remove_dead_nodes(traced);
  for (graph::Node& node : result.nodes) {
    if (node.op == graph::Op::stop_gradient) node.op = graph::Op::convert;
  }
  return result;
}

::testing::AssertionResult agree(const std::vector<Array>& actual,
                                 const std::vector<Array>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (actual[i] == expected[i]) continue;
    auto result = near(actual[i], expected[i], RandomGraph::tolerance);
    if (!result) return result << "\n  in result " << i;
  }
  return ::testing::AssertionSuccess();
}

bool is_tame(const Array& array) {
  const auto values = array.values();
  return std::ranges::all_of(values, [](float value) { return value > -1e4 && value < 1e4; });
}

void compare_settings(std::uint64_t first_seed, int count, std::int64_t rows) {
  for (std::uint64_t seed = first_seed; seed < first_seed + count; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RandomGraph random(seed, {.rows = rows});
    const Traced step = trace(random.body, random.inputs);
    const graph::Graph plain = unsimplified(step.graph);
    const graph::Graph simple = prepare(step.graph);
    const auto run = [&](const graph::Graph& graph, const backend::cpu::Options& options) {
      return OnEngine(graph, step, options).run_twice();
    };
    const std::vector<Array> expected = run(plain, {.fuse = false});
    ASSERT_TRUE(std::ranges::all_of(expected, is_tame));
    ASSERT_TRUE(agree(run(plain, {}), expected)) << "with fusion";
    ASSERT_TRUE(agree(run(simple, {.fuse = false}), expected)) << "with simplification";
    ASSERT_TRUE(agree(run(simple, {}), expected)) << "with both";
    ASSERT_TRUE(agree(run(simple, {.bands = smallest_bands}), expected)) << "in bands";
    ASSERT_TRUE(agree(run(simple, {.threads = 2, .bands = smallest_bands}), expected))
        << "in bands on two threads";
    ASSERT_TRUE(agree(run(simple, {.threads = 9, .bands = smallest_bands}), expected))
        << "in bands on teams of threads";
    const std::vector<Array> threaded = run(simple, {.threads = 3});
    ASSERT_TRUE(agree(threaded, expected)) << "on three threads";
    ASSERT_TRUE(run(simple, {.threads = 3}) == threaded) << "a rerun gave other bits";
  }
}

TEST(RandomGraphs, OfOneRowAgreeWhateverIsFusedOrSimplified) { compare_settings(0, 60, 1); }

TEST(RandomGraphs, WithRaggedTilesAgreeWhateverIsFusedOrSimplified) {
  compare_settings(1000, 150, 5);
}

TEST(RandomGraphs, OfWholeVectorsAgreeWhateverIsFusedOrSimplified) {
  compare_settings(2000, 150, 32);
}

TEST(RandomGraphs, LargeEnoughToShareAgreeOnOneThreadAndOnThree) {
  compare_settings(3000, 40, 701);
}

TEST(RandomGraphs, RunOnAStrategyAsTheyDoOnTheBareEngine) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const RandomGraph random(seed);
    const Traced step = trace(random.body, random.inputs);
    std::vector<Array> actual;
    for (const auto& [name, value] : eval(random.body, random.inputs)) actual.push_back(value);
    EXPECT_TRUE(agree(actual, OnEngine(unsimplified(step.graph), step, {.fuse = false}).run()));
  }
}

}  // namespace
}  // namespace lockstep::test
