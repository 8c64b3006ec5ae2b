#include "backend/cpu/program.hpp"
#include "backend/cpu/simd/gemm.hpp"
#include "lockstep/ops.hpp"
#include "strategy/compile.hpp"
#include "support/testing.hpp"
#include "support/tracing.hpp"

namespace lockstep::test {
namespace {

using backend::cpu::MemoryPlan;

const Shape square_matrix = {256, 256};
constexpr std::size_t matrix_size = sizeof(float) * 256 * 256;
constexpr std::size_t workspace = sizeof(float) * backend::cpu::simd::gemm_workspace;

MemoryPlan plan_of(const StepBody& body) {
  const graph::Graph graph = prepare(trace(body, {{"x", Array(f32, square_matrix)}}).graph);
  return backend::cpu::CpuProgram(graph, {}).plan();
}

TEST(MemoryPlan, AChainOfAnyLengthNeedsRoomForTwoOfItsValues) {
  const MemoryPlan plan = plan_of([](const Tensors& in) -> Tensors {
    Tensor y = in["x"];
    for (int layer = 0; layer < 20; ++layer) y = tanh(matmul(y, in["x"]));
    return {{"y", y}};
  });
  EXPECT_LT(plan.arena.size, 2.5 * matrix_size + workspace);
}

TEST(MemoryPlan, AnElementwiseOpWritesOverAnOperandThatNothingElseNeeds) {
  const MemoryPlan plan =
      plan_of([](const Tensors& in) -> Tensors { return {{"y", tanh(matmul(in["x"], in["x"]))}}; });
  EXPECT_LT(plan.arena.size, 1.5 * matrix_size + workspace);
}

TEST(MemoryPlan, AdamUpdatesItsWeightsAndMomentsInPlace) {
  const Variable w("w", Array(f32, square_matrix));
  const Variable m("m", Array(f32, square_matrix));
  const Variable v("v", Array(f32, square_matrix));
  const Variable steps("steps", Array::scalar(0.F));
  const MemoryPlan plan = plan_of([&](const Tensors& in) -> Tensors {
    const Tensor g = gradients(mean(square(matmul(in["x"], w))), {w})[0].value;
    steps.assign(steps + 1);
    m.assign(0.9 * m + 0.1 * g);
    v.assign(0.999 * v + 0.001 * square(g));
    const Tensor rate = 1e-3 * sqrt(1 - pow(0.999, steps)) / (1 - pow(0.9, steps));
    w.assign(w - rate * m / (sqrt(v) + 1e-7));
    return {};
  });
  EXPECT_EQ(plan.in_place.size(), 4);
  EXPECT_TRUE(plan.copied.empty());
  EXPECT_LT(plan.arena.size, 2.5 * matrix_size + workspace) << "only the product and g need memory";
}

TEST(MemoryPlan, AnUpdateIsCopiedWhereTheOldValueIsStillNeeded) {
  const Variable w("w", Array(f32, square_matrix));
  const MemoryPlan plan = plan_of([&](const Tensors& in) -> Tensors {
    w.assign(matmul(w, in["x"]));
    return {};
  });
  EXPECT_TRUE(plan.in_place.empty());
  EXPECT_EQ(plan.copied.size(), 1);
}

}  // namespace
}  // namespace lockstep::test
