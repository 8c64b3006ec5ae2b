#include "backend/cpu/schedule.hpp"

#include "lockstep/ops.hpp"
#include "strategy/compile.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"

namespace lockstep::test {
namespace {

const Shape images = {8, 16, 16, 32};

/// What a step does with values as large as `images`.
struct Traffic {
  int passes = 0;
  int floats_stored = 0;
};

Traffic traffic_of(const StepBody& body, bool fuse = true) {
  const Arrays inputs = {{"x", Array(f32, images)}, {"dy", Array(f32, images)}};
  const graph::Graph graph = prepare(trace(body, inputs).graph);
  const backend::cpu::Schedule schedule = backend::cpu::schedule(graph, fuse);
  Traffic traffic;
  for (const backend::cpu::Stage& stage : schedule.stages) {
    if (stage.shape == images) ++traffic.passes;
    for (const graph::Id id : stage.nodes) {
      if (schedule.stored[id] && graph[id].type == Type{f32, images}) ++traffic.floats_stored;
    }
  }
  return traffic;
}

Tensor normalised(const Tensor& x, const Variable& scale, const Variable& offset) {
  const Axes axes = {0, 1, 2};
  return relu((x - mean(x, axes)) * (scale / sqrt(variance(x, axes) + 1e-3)) + offset);
}

TEST(Schedule, AnElementwiseChainAndItsSumAreOnePassThatStoresNothing) {
  const auto body = [](const Tensors& in) -> Tensors {
    return {{"total", sum(tanh(in["x"] * 2) + exp(in["dy"]))}};
  };
  EXPECT_EQ(traffic_of(body).passes, 1);
  EXPECT_EQ(traffic_of(body).floats_stored, 0);
  EXPECT_GE(traffic_of(body, false).passes, 5);
}

TEST(Schedule, BatchNormWithReluIsOnePassForTheMomentsAndOneToApplyThem) {
  const Variable scale("scale", Array(f32, {32}));
  const Variable offset("offset", Array(f32, {32}));
  const Traffic traffic = traffic_of(
      [&](const Tensors& in) -> Tensors { return {{"y", normalised(in["x"], scale, offset)}}; });
  EXPECT_EQ(traffic.passes, 2);
  EXPECT_EQ(traffic.floats_stored, 1);
}

TEST(Schedule, TheGradientOfBatchNormWithReluAddsAtMostOnePassForItsSumsAndOneToApplyThem) {
  const Variable scale("scale", Array(f32, {32}));
  const Variable offset("offset", Array(f32, {32}));
  const Traffic traffic = traffic_of([&](const Tensors& in) {
    const Tensor y = normalised(in["x"], scale, offset);
    const Tensor loss = sum(y * in["dy"]);
    Tensors results = {{"y", y}, {"dx", gradient(loss, in["x"])}};
    for (const auto& [variable, value] : gradients(loss, {scale, offset})) {
      results.set(variable.name(), value);
    }
    return results;
  });
  EXPECT_LE(traffic.passes, 4);
  EXPECT_EQ(traffic.floats_stored, 2) << "only y and dx need memory";
}

}  // namespace
}  // namespace lockstep::test
