#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

const FitOptions quiet{.verbose = false};

TEST(Scope, CompileFitEvaluateAndPredictGiveTheSameBitsInsideAndOutsideIt) {
  const Strategy strategy("cpu:3");
  const auto use = [](const Model& model, const CompileOptions& options) {
    model.compile(options);
    const History history = model.fit(augmented_pictures(40, 13), quiet);
    return std::tuple(history, model.evaluate(pictures(9)), model.predict(pictures(9)),
                      values_of(model));
  };
  const auto make = [&] {
    const Scope scope = strategy.scope();
    return smooth_model();
  };
  const CompileOptions made_outside = sgd_options();
  const auto outside = use(make(), made_outside);
  {
    const Scope other = Strategy("cpu:2").scope();
    EXPECT_TRUE(use(make(), sgd_options()) == outside);
  }
  const Scope scope = strategy.scope();
  EXPECT_TRUE(use(make(), sgd_options()) == outside);
}

TEST(Scope, TwoStrategiesOverTheSameDevicesAreInterchangeable) {
  const Variable count("count", Array::scalar(0));
  for (int i = 0; i < 100; ++i) {
    Strategy("cpu:4").function([&](const Tensors&) -> Tensors {
      count.assign(count + 1);
      return {};
    })();
  }
  EXPECT_EQ(count.value().item(), 100);
}

TEST(Scope, AModelUsedOnOtherDevicesIsAnErrorThatSaysHowToMoveIt) {
  const Scope scope = Strategy("cpu:2").scope();
  const Model model = smooth_model();
  const Strategy other("cpu:3");
  const Function step = other.function([&](const Tensors& batch) { return model(batch); });
  std::string line;
  const auto call = [&] { line = this_line(), step(pictures(4)); };
  EXPECT_TRUE(fails_with(call, {"conv/kernel", "\"cpu:2\"", "\"cpu:3\"", "model.move_to("}));
  EXPECT_TRUE(fails_with(call, {line}));
  model.move_to(other);
  EXPECT_EQ(step(pictures(4))["output"].shape(), (Shape{4, 3}));
  model.move_to(scope.strategy());
  EXPECT_TRUE(fails_with(call, {"conv/kernel"})) << "a step that was traced before the move";
}

TEST(Scope, AModelMovedHalfWayTakesItsOptimizerAndRandomStreamAlong) {
  const Trained unmoved = train_ten_steps(Strategy());
  const Model model = smooth_model();
  model.compile(sgd_options());
  model.fit(augmented_pictures(130, 26), quiet);
  model.move_to(Strategy("cpu:8"));
  model.fit(augmented_pictures(130, 26), {.epochs = 2, .initial_epoch = 1, .verbose = false});
  EXPECT_EQ(model.strategy().replicas(), 8);
  EXPECT_LT(drift(unmoved.weights, values_of(model), unmoved.start), drift_limit);
}

TEST(Scope, ApplyingGradientsOutsideAStepShowsTheRightForm) {
  EXPECT_TRUE(fails_with([] { SGD().apply_gradients({}); }, {this_line(), "strategy.function("}));
}

TEST(Scope, ATensorKeptPastItsTraceIsRefusedWithTheWayToKeepAValue) {
  Tensor kept;
  eval([&](const Tensor& x) { return kept = x * 2; }, Array::scalar(1.F));
  EXPECT_TRUE(fails_with([&] { kept + 1; }, {this_line(), "strategy.function("}));
  const auto reuse = [&](const Tensor& x) { return x + kept; };
  EXPECT_TRUE(fails_with([&] { eval(reuse, Array::scalar(1.F)); }, {"another trace", "Variable"}));
}

TEST(Strategy, DevicesThatAreNotThereAreAnErrorAndNeverTheCpu) {
  for (const std::string name : {"mpi", "cuda", "", "cpu:0", "cpu:two", "cpu:", "cpu:2x"}) {
    EXPECT_TRUE(fails_with([&] { (void)Strategy(name); }, {this_line()})) << name;
  }
}

}  // namespace
}  // namespace lockstep::test
