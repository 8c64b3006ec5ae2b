// Gradients where finite differences have nothing to say.
#include "lockstep/ops.hpp"
#include "lockstep/variable.hpp"
#include "support/strategies.hpp"

namespace lockstep::conformance {
namespace {

LOCKSTEP_ON_EACH_STRATEGY(Kinks);

/// The gradient of the sum of `op`.
std::vector<float> slope(const std::function<Tensor(const Tensor&)>& op, const Shape& shape,
                         const std::vector<float>& at) {
  const Array result =
      eval([&](const Tensor& x) { return gradient(sum(op(x)), x); }, Array(shape, at));
  return {result.values().begin(), result.values().end()};
}

using Floats = std::vector<float>;

TEST_P(Kinks, ATieInMaximumOrMinimumSendsTheGradientToTheSecondOperand) {
  const Floats at = {1, 2, 3};
  EXPECT_EQ(slope([](const Tensor& x) { return maximum(x, 2); }, {3}, at), (Floats{0, 0, 1}));
  EXPECT_EQ(slope([](const Tensor& x) { return maximum(2, x); }, {3}, at), (Floats{0, 1, 1}));
  EXPECT_EQ(slope([](const Tensor& x) { return minimum(x, 2); }, {3}, at), (Floats{1, 0, 0}));
  EXPECT_EQ(slope([](const Tensor& x) { return minimum(2, x); }, {3}, at), (Floats{1, 1, 0}));
}

TEST_P(Kinks, ReluAndAbsAreFlatAtZero) {
  EXPECT_EQ(slope([](const Tensor& x) { return relu(x); }, {3}, {-1, 0, 1}), (Floats{0, 0, 1}));
  EXPECT_EQ(slope([](const Tensor& x) { return abs(x); }, {3}, {-1, 0, 1}), (Floats{-1, 0, 1}));
}

TEST_P(Kinks, TiesInMaxAndMinShareTheGradientEvenly) {
  const Floats at = {5, 1, 5, 2, 3, 3, 3, 3};
  EXPECT_EQ(slope([](const Tensor& x) { return max(x, 1); }, {2, 4}, at),
            (Floats{0.5, 0, 0.5, 0, 0.25, 0.25, 0.25, 0.25}));
  EXPECT_EQ(slope([](const Tensor& x) { return min(x, 0); }, {4, 2}, {1, 2, 1, 3, 4, 2, 5, 6}),
            (Floats{0.5, 0.5, 0.5, 0, 0, 0.5, 0, 0}));
}

TEST_P(Kinks, ATieInMaxPoolingSendsTheGradientToTheWindowsFirstElement) {
  // More channels than a vector holds, each with the same image.
  const auto pooled = [](const Tensor& x) {
    return max_pool2d(broadcast_to(x, {1, 2, 4, 19}), 2, {.stride = {2, 1}});
  };
  EXPECT_EQ(slope(pooled, {1, 2, 4, 1}, {7, 7, 0, 1, 7, 7, 1, 1}),
            (Floats{19, 19, 0, 19, 0, 0, 0, 0}));
}

TEST_P(Kinks, PowersOfZeroHaveFiniteGradients) {
  const auto of_base = [](const Tensor& x) {
    return pow(x, constant(Array({3}, {0.F, 1.F, 2.F})));
  };
  EXPECT_EQ(slope(of_base, {3}, {0, 0, 0}), (Floats{0, 1, 0}));
  EXPECT_EQ(slope([](const Tensor& p) { return pow(0, p); }, {2}, {1, 2}), (Floats{0, 0}));
}

TEST_P(Kinks, NaNOnTheSideThatSelectDoesNotTakeStaysOutOfTheGradient) {
  const auto guarded = [](const Tensor& x) { return select(is_finite(x), x, 0) * 3; };
  EXPECT_EQ(slope(guarded, {2}, {std::numeric_limits<float>::quiet_NaN(), 1}), (Floats{0, 3}));
}

TEST_P(Kinks, NothingFlowsThroughStopGradientOrAnInteger) {
  EXPECT_EQ(slope([](const Tensor& x) { return x * stop_gradient(x); }, {2}, {3, 4}),
            (Floats{3, 4}));
  EXPECT_EQ(slope([](const Tensor& x) { return cast(cast(x, i32), f32); }, {2}, {3, 4}),
            (Floats{0, 0}));
}

}  // namespace
}  // namespace lockstep::conformance
