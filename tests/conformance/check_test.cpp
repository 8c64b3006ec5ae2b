#include "lockstep/ops.hpp"
#include "lockstep/variable.hpp"
#include "support/strategies.hpp"

namespace lockstep::conformance {
namespace {

using test::fails_with;

LOCKSTEP_ON_EACH_STRATEGY(Check);

TEST_P(Check, ThrowsOnlyInStepsWhereItFailsAndNamesItsLineAndTheFirstBadValue) {
  std::string line;
  const Function step = strategy.function([&](const Tensors& inputs) -> Tensors {
    line = test::this_line(), check(inputs["x"] < 10, "label {} is too large", inputs["x"]);
    return {{"total", sum(inputs["x"])}};
  });
  const Arrays good = {{"x", Array({2, 3}, {1, 2, 3, 4, 5, 6})}};
  const Arrays bad = {{"x", Array({2, 3}, {1, 2, 37, 11, 5, 99})}};
  EXPECT_EQ(step(good)["total"].item(), 21);
  EXPECT_TRUE(fails_with([&] { step(bad), strategy.wait(); }, {line, "label 37 is too large"}));
  EXPECT_EQ(step(good)["total"].item(), 21);
}

TEST_P(Check, FindsOneBadElementAtTheEndOfALargeTensor) {
  Array x(f32, {67, 1031});
  x.mutable_values().back() = std::numeric_limits<float>::infinity();
  const auto body = [](const Tensor& value) {
    check(is_finite(value), "found {}", value);
    return value;
  };
  EXPECT_TRUE(fails_with([&] { eval(body, x); }, {"found inf"}));
}

TEST_P(Check, TheFirstOfSeveralFailuresIsReported) {
  const auto body = [](const Tensor& x) {
    check(x > 0, "not positive: {}", x);
    check(x > 2, "not above two");
    check(x > 3, "not above three");
    return x;
  };
  EXPECT_TRUE(fails_with([&] { eval(body, Array::scalar(1.F)); }, {"not above two"}));
}

TEST_P(Check, TheStepsWritesStillHappen) {
  const Variable steps("steps", Array::scalar(0));
  const Function step = strategy.function([&](const Tensors&) -> Tensors {
    check(steps > 0, "too early");
    steps.assign(steps + 1);
    return {};
  });
  EXPECT_TRUE(fails_with([&] { step(), strategy.wait(); }, {"too early"}));
  EXPECT_EQ(steps.value().item(), 1);
}

}  // namespace
}  // namespace lockstep::conformance
