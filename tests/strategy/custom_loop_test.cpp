#include <cmath>

#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

/// What one step of SGD at rate 1 takes off two variables whose gradients are (3, -4) and 12.
Array clipped(const Clipping& limits) {
  const Variable a("a", Array(f32, {2}));
  const Variable b("b", Array(f32, {1}));
  const SGD optimizer({.learning_rate = 1, .clip = limits});
  eval([&](const Tensors&) -> Tensors {
    optimizer.apply_gradients({{a, constant(Array({2}, {-3.F, 4.F}))}, {b, full({1}, -12)}});
    return {};
  });
  return concatenate({a.value(), b.value()});
}

TEST(Clipping, LimitsEachElementEachVariablesNormOrTheNormOfAll) {
  EXPECT_TRUE(near(clipped({}), Array({3}, {3.F, -4.F, 12.F}), 0));
  EXPECT_TRUE(near(clipped({.value = 3.5}), Array({3}, {3.F, -3.5F, 3.5F}), 0));
  EXPECT_TRUE(near(clipped({.norm = 6}), Array({3}, {3.F, -4.F, 6.F}), 1e-6));
  EXPECT_TRUE(near(clipped({.global_norm = 6.5}), Array({3}, {1.5F, -2.F, 6.F}), 1e-6));
  EXPECT_TRUE(fails_with([] { SGD({.clip = {.norm = -1}}); }, {this_line(), "-1"}));
}

TEST(Accumulation, FourSmallBatchesMakeTheUpdateOfOneLargeOne) {
  const Array x = uniform({48, 5}, 1);
  const auto train = [&](int accumulate) {
    const Scope scope = Strategy("cpu:2").scope();
    const Model model = Sequential(input("x", {5}), {Dense(4, {.activation = "tanh"})});
    const Adam optimizer({.learning_rate = 0.1,
                          .schedule = cosine_decay(4),
                          .clip = {.global_norm = 0.1},
                          .accumulate = accumulate});
    model.compile({.optimizer = optimizer, .loss = MeanSquaredError()});
    const auto rows = data::arrays({{"x", x}, {"y", uniform({48, 4}, 2)}});
    model.fit(rows.batch(16 / accumulate), {.verbose = false});
    EXPECT_EQ(optimizer.steps(), 3);
    return values_of(model)["dense/kernel"];
  };
  EXPECT_TRUE(near(train(4), train(1), 1e-5));
}

TEST(CustomLoop, TheSecondOfTwoOptimizersInAStepSeesWhatTheFirstWrote) {
  const Variable a("a", Array::scalar(1.F));
  const Variable b("b", Array::scalar(2.F));
  const SGD first({.learning_rate = 0.5});
  const SGD second({.learning_rate = 0.25});
  Strategy("cpu:3").function([&](const Tensors& in) -> Tensors {
    first.apply_gradients(gradients(sum(in["x"] * a * b), {a}));
    second.apply_gradients(gradients(sum(in["x"] * a * b), {b}));
    return {};
  })({{"x", Array({4}, {1.F, 2.F, 3.F, 4.F})}});
  EXPECT_EQ(a.value().item(), 1 - 0.5 * 10 * 2);
  EXPECT_EQ(b.value().item(), 2 - 0.25 * 10 * -9);
}

TEST(CustomLoop, AnOwnTrainStepKeepsFitsScoresValidationCallbacksAndProgress) {
  const Scope scope = Strategy("cpu:3").scope();
  const Model model = smooth_model();
  CompileOptions options = sgd_options();
  options.train_step = [&, optimizer = options.optimizer](const Tensors& batch) -> Tensors {
    const Tensor logits = model(batch["image"], training);
    const Tensor loss = mean(cross_entropy(logits, batch["label"])) + model.penalty();
    optimizer.apply_gradients(gradients(loss, model.trainable_variables()));
    return {{"loss", loss}, {"hits", argmax(logits) == batch["label"]}};
  };
  model.compile(options);
  int steps = 0;
  ::testing::internal::CaptureStderr();
  const History history = model.fit(
      augmented_pictures(130, 26), {.epochs = 2,
                                    .validation = pictures(31),
                                    .callbacks = {{.after_step = [&](FitProgress&) { ++steps; }}}});
  EXPECT_NE(::testing::internal::GetCapturedStderr().find("hits"), std::string::npos);
  const Scores usual = train_ten_steps(Strategy()).history[1];
  EXPECT_EQ(steps, 10);
  EXPECT_NEAR(history[1]["loss"], usual["loss"], 1e-5);
  EXPECT_NEAR(history[1]["hits"], usual["accuracy"], 1e-6);
  EXPECT_NEAR(history[1]["val_loss"], usual["val_loss"], 1e-5);
}

TEST(CustomLoop, AnOwnTrainStepNeedsNoLossUntilTheModelIsEvaluated) {
  const Model model = smooth_model();
  model.compile({.train_step = [](const Tensors& batch) -> Tensors {
    return {{"rows", full({}, static_cast<double>(batch["label"].shape()[0]))}};
  }});
  EXPECT_NEAR(model.fit(pictures(7), {.batch_size = 5, .verbose = false})[0]["rows"],
              (5.0 * 5 + 2 * 2) / 7, 1e-6);
  EXPECT_TRUE(fails_with([&] { (void)model.evaluate(pictures(7)); }, {this_line(), ".loss"}));
}

class DebugNans : public ::testing::Test {
  const Scope scope_ = Strategy("cpu:3", {.debug_nans = true}).scope();
};

TEST_F(DebugNans, NamesTheFirstOpWhoseNaNReachesAResult) {
  std::string line;
  const auto body = [&](const Tensor& x) {
    const Tensor harmless = select(x > 0, sqrt(x), 1);
    const Tensor faulty = (line = this_line(), log(x + 1));
    return sum(exp(faulty) * harmless);
  };
  EXPECT_NEAR(eval(body, Array({2}, {-0.5F, 4.F})).item(), 0.5 + 5 * 2, 1e-5);
  EXPECT_TRUE(fails_with([&] { eval(body, Array({2}, {4.F, -2.F})); }, {line, "from log"}));
  EXPECT_TRUE(fails_with([&] { eval(body, Array({2}, {4.F, NAN})); }, {"input \"x\" holds NaN"}));
}

TEST_F(DebugNans, NamesTheLayerAndTheStepOfANaNInAGradient) {
  struct Length : Module {
    Tensor call(const Tensor& x) override { return sqrt(sum(square(x), 1, keep_dims)); }
  };
  const Model model = Sequential(input("x", {2}), {Dense(2), Layer(Length(), "length")});
  model.compile({.loss = MeanSquaredError()});
  const auto train = [&] { model.fit(Array(f32, {4, 2}), Array(f32, {4}), {.verbose = false}); };
  EXPECT_TRUE(fails_with(train, {"step 1 of epoch 1", "layer \"length\"", "in the gradient"}));
}

}  // namespace
}  // namespace lockstep::test
