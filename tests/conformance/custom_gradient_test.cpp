#include "lockstep/composite.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/variable.hpp"
#include "support/strategies.hpp"

namespace lockstep::conformance {
namespace {

LOCKSTEP_ON_EACH_STRATEGY(CustomGradient);

using List = std::vector<Tensor>;

Array vector_of(const std::vector<float>& values) { return {{std::ssize(values)}, values}; }

Tensor floor_through(const Tensor& x) {
  return custom_gradient({x}, floor(x), [](const Tensor& upstream) { return List{upstream}; });
}

TEST_P(CustomGradient, ItReplacesTheGradientAndKeepsTheValue) {
  const Arrays results = eval(
      [](const Tensors& in) -> Tensors {
        const Tensor y = floor_through(2 * in["x"]);
        return {{"y", y}, {"slope", gradient(sum(y * y + in["x"]), in["x"])}};
      },
      {{"x", vector_of({0.25, 0.75, 1.25, -0.25})}});
  EXPECT_EQ(results["y"], vector_of({0, 1, 2, -1}));
  EXPECT_EQ(results["slope"], vector_of({1, 5, 9, -3}));
}

TEST_P(CustomGradient, ItBridgesAnIntegerThatNoGradientWouldCross) {
  const auto slope = [](const Tensor& x) {
    const Tensor y = custom_gradient({x}, cast(cast(x, i32), f32),
                                     [](const Tensor& upstream) { return List{3 * upstream}; });
    return gradient(sum(y), x);
  };
  EXPECT_EQ(eval(slope, vector_of({0.5, 7})), vector_of({3, 3}));
}

// Five rows, so that replicas have padding, which the rule's own sum must leave out.
TEST_P(CustomGradient, AWeightsGradientIsSummedOverAllRowsWhateverTheReplicas) {
  const Variable scale("scale", Array::scalar(2.F));
  const auto slope = [&](const Tensor& x) {
    const Tensor y = custom_gradient({x, scale.read()}, x * scale, [x](const Tensor& upstream) {
      return List{Tensor(), sum(upstream * (x + 10))};
    });
    return gradients(sum(y), {scale})[0].value + sum(gradient(sum(y), x));
  };
  EXPECT_EQ(eval(slope, vector_of({1, 2, 3, 4, 5})).item(), 65);
}

TEST_P(CustomGradient, SeveralOutputsShareOneCallInWhichUnusedFloatsHaveZeros) {
  int calls = 0;
  const auto slope = [&](const Tensor& x) {
    const List y = custom_gradient({x}, {x + 1, cast(x, i32), x + 2, x + 3}, [&](const List& g) {
      ++calls;
      EXPECT_FALSE(g[1].defined());
      return List{g[0] + 10 * g[2] + 100 * g[3]};
    });
    return gradient(sum(2 * y[2] + 3 * y[3]), x);
  };
  EXPECT_EQ(eval(slope, vector_of({1, 2})), vector_of({320, 320}));
  EXPECT_EQ(calls, 1);
}

TEST_P(CustomGradient, AnOuterOneHidesAnInnerOne) {
  const auto slope = [](const Tensor& x) {
    const Tensor y = custom_gradient({x}, floor_through(x),
                                     [](const Tensor& upstream) { return List{-upstream}; });
    return gradient(sum(y), x);
  };
  EXPECT_EQ(eval(slope, vector_of({1, 2})), vector_of({-1, -1}));
}

TEST_P(CustomGradient, ASecondGradientIsThatOfTheRule) {
  const auto curvature = [](const Tensor& x) {
    const Tensor y = custom_gradient(
        {x}, floor(x), [x](const Tensor& upstream) { return List{upstream * x * x}; });
    return gradient(sum(gradient(sum(y), x)), x);
  };
  EXPECT_EQ(eval(curvature, vector_of({1.5, -2})), vector_of({3, -4}));
}

}  // namespace
}  // namespace lockstep::conformance
