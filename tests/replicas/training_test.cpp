#include "support/training.hpp"

#include <set>

#include "replicas/strategies.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_ON_REPLICAS(Replicas);

void expect_same_scores(const Scores& actual, const Scores& expected) {
  ASSERT_EQ(actual.names(), expected.names());
  for (const auto& [name, value] : expected) EXPECT_NEAR(actual[name], value, 1e-5) << name;
}

void expect_agreement(const Trained& actual, const Trained& expected) {
  EXPECT_TRUE(actual.start == expected.start);
  EXPECT_LT(drift(expected.weights, actual.weights, expected.start), drift_limit);
  EXPECT_LT(drift(expected.weights, actual.weights, expected.start, "moving_"), drift_limit);
  ASSERT_EQ(actual.history.size(), expected.history.size());
  for (std::size_t i = 0; i < expected.history.size(); ++i) {
    expect_same_scores(actual.history[i], expected.history[i]);
  }
}

TEST_P(Replicas, TenStepsWithBatchNormDropoutAndAugmentationAgreeWithOneDeviceAndRepeatExactly) {
  const Trained run = train_ten_steps(strategy);
  expect_agreement(run, train_ten_steps(Strategy()));
  const Trained rerun = train_ten_steps(strategy);
  EXPECT_TRUE(rerun.weights == run.weights);
  EXPECT_TRUE(rerun.history == run.history);
}

TEST_P(Replicas, ALastBatchOfOneRowTrainsAsOnOneDevice) {
  const auto train = [](const Strategy& where) {
    const Scope scope = where.scope();
    const Model model = smooth_model();
    const Arrays start = values_of(model);
    model.compile(sgd_options());
    const History history = model.fit(augmented_pictures(27, 26), {.epochs = 5, .verbose = false});
    return Trained{start, values_of(model), history};
  };
  expect_agreement(train(strategy), train(Strategy()));
}

struct SmoothModule : Module {
  Tensor call(const Tensor& pixels) override {
    const Tensor x = average_pool2d(swish(norm(conv(cast(pixels, f32) * (1.0 / 255)))), 2);
    return head(dropout(reshape(x, {x.shape()[0], -1})));
  }

  Conv2D conv{6, 3, {.use_bias = false, .name = "conv"}};
  BatchNorm norm{{.momentum = 0.9, .name = "norm"}};
  Dropout dropout{0.25, {.name = "dropout"}};
  Dense head{3, {.penalty = {.l2 = 0.01}, .name = "head"}};
};

TEST_P(Replicas, ASubclassInACustomLoopAgreesWithItsFunctionalTwinUnderFit) {
  const Model model(input("image", {8, 8, 3}, u8), SmoothModule());
  const Optimizer optimizer = sgd_options().optimizer;
  const Function step = strategy.function([&](const Tensors& batch) -> Tensors {
    const Tensor logits = model(batch["image"], training);
    const Tensor loss = mean(cross_entropy(logits, batch["label"])) + model.penalty();
    optimizer.apply_gradients(gradients(loss, model.trainable_variables()));
    return {{"loss", loss}};
  });
  const Trained twin = train_ten_steps(Strategy());
  for (int epoch = 0; epoch < 2; ++epoch) {
    double total = 0;
    for (const data::Batch& batch : augmented_pictures(130, 26).pass(epoch)) {
      total += step(batch)["loss"].item();
    }
    EXPECT_NEAR(total / 5, twin.history[epoch]["loss"], 1e-5);
  }
  EXPECT_LT(drift(twin.weights, values_of(model), twin.start), drift_limit);
  EXPECT_LT(drift(twin.weights, values_of(model), twin.start, "moving_"), drift_limit);
}

/// Gives its input back, so that scores follow from the data by arithmetic.
Model identity_model() { return Sequential(input("x", {3}), {Activation("linear")}); }

TEST_P(Replicas, EvaluateAndPredictSeeEachExampleOnceAndIdsStayWithTheirRows) {
  const Model model = identity_model();
  model.compile({.loss = MeanSquaredError()});
  for (const std::int64_t count : std::set{1, std::max(1, strategy.replicas() - 1), 23}) {
    const Array x = uniform({count, 3}, count);
    const Arrays features = {{"x", x}, {"y", Array(f32, x.shape())}, {"id", pictures(count)["id"]}};
    // The map makes each process read its own rows alone.
    const auto batches = data::arrays(features).map([](Arrays row) { return row; }).batch(10);
    const Arrays predicted = model.predict(batches, {.keep = {"id"}});
    EXPECT_EQ(predicted["output"], x);
    EXPECT_EQ(predicted["id"], features["id"]);
    double squares = 0;
    for (const float value : x.values()) squares += value * value;
    EXPECT_NEAR(model.evaluate(batches)["loss"], squares / 3 / count, 1e-6);
  }
}

TEST_P(Replicas, MacroScoresComeFromSummedCountsWhateverTheBatchSize) {
  const std::vector<int> labels = {0, 0, 0, 0, 1, 1, 2};
  const std::vector<int> guesses = {0, 0, 0, 1, 1, 2, 2};
  Array logits(f32, {7, 3});
  for (int row = 0; row < 7; ++row) logits.mutable_values()[3 * row + guesses[row]] = 1;
  const Model model = identity_model();
  model.compile({.loss = CrossEntropy(), .metrics = {MacroF1(), MacroRecall()}});
  for (const int batch_size : {2, 7}) {
    const Scores scores = model.evaluate(logits, Array({7}, labels), {.batch_size = batch_size});
    EXPECT_NEAR(scores["macro_recall"], (3.0 / 4 + 1.0 / 2 + 1) / 3, 1e-9);
    EXPECT_NEAR(scores["macro_f1"], (6.0 / 7 + 2.0 / 4 + 2.0 / 3) / 3, 1e-9);
  }
}

TEST_P(Replicas, ALabelOutOfRangeNamesItsExampleOnWhicheverReplicaItLies) {
  Arrays features = pictures(12);
  Array labels = features["label"];
  labels.mutable_values<std::int32_t>()[11] = 7;
  features.set("label", labels);
  const data::Dataset batches = data::arrays(features).batch(7);
  const std::vector<std::string> parts = {batches.pass(0)[1].describe(4), "the label 7"};
  const Model model = smooth_model();
  model.compile(sgd_options());
  EXPECT_TRUE(fails_with([&] { model.fit(batches, {.verbose = false}); }, parts));
  EXPECT_TRUE(fails_with([&] { (void)model.evaluate(batches); }, parts));
}

TEST_P(Replicas, CallbacksRunOnceAStepAndSeeTheScoresOfTheWholeBatch) {
  const auto watch = [](const Strategy& where) {
    const Scope scope = where.scope();
    const Model model = smooth_model();
    model.compile(sgd_options());
    Scores seen;
    int steps = 0;
    const Callback callback{.after_step = [&](FitProgress& at) { at.stop = ++steps == 3; },
                            .after_epoch = [&](FitProgress& at) { seen = at.scores; }};
    model.fit(augmented_pictures(130, 26),
              {.epochs = 9, .callbacks = {callback}, .verbose = false});
    EXPECT_EQ(steps, 3);
    return seen;
  };
  expect_same_scores(watch(strategy), watch(Strategy()));
}

}  // namespace
}  // namespace lockstep::test
