#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

using Names = std::vector<std::string>;

const FitOptions quiet{.verbose = false};

/// y = w * x from w = 1, with squared error and SGD at a rate of 1/8.
Model line(Penalty penalty = {}) {
  Model model = Sequential(
      input("x", {1}), {Dense(1, {.use_bias = false, .initializer = ones(), .penalty = penalty})});
  model.compile({.optimizer = SGD({.learning_rate = 0.125}), .loss = MeanSquaredError()});
  return model;
}

double slope_of(const Model& model) { return values_of(model)["dense/kernel"].item(); }

/// Two features, and as the label whether the first is the larger.
Arrays points(std::int64_t count) {
  const Array x = uniform({count, 2}, 1);
  std::vector<std::int64_t> labels(count);
  for (std::int64_t i = 0; i < count; ++i) labels[i] = x.at(2 * i) > x.at(2 * i + 1) ? 1 : 0;
  return {{"x", x}, {"label", Array({count}, labels)}};
}

Model classifier(std::uint64_t seed = 0) {
  const Symbol x = input("x", {2});
  const Sequential body(x, {Dense(8), BatchNorm({.momentum = 0.9}), Dropout(0.1)},
                        {.name = "body"});
  Model model = Sequential(x, {body, Dense(2, {.name = "head"})}, {.seed = seed});
  model.compile({.optimizer = Adam({.learning_rate = 0.02}),
                 .loss = CrossEntropy(),
                 .metrics = {Accuracy(), MacroF1()}});
  return model;
}

TEST(Fit, StepsOnTheMeanLossAndReportsEachEpoch) {
  // The loss is 2.5 * (w - 3)^2, and its gradient 5 * (w - 3).
  const Model model = line();
  const History history = model.fit(
      floats({2, 1}, {1, 2}), floats({2}, {3, 6}),
      {.epochs = 2, .validation = {floats({1, 1}, {1}), floats({1}, {0})}, .verbose = false});
  const double first = 2.25;
  const double second = first + 0.625 * 0.75;
  EXPECT_EQ(slope_of(model), second);
  EXPECT_EQ(history, (History{{{"loss", 10}, {"val_loss", first * first}},
                              {{"loss", 2.5 * 0.75 * 0.75}, {"val_loss", second * second}}}));
}

TEST(Fit, WeighsAShortLastBatchByItsRows) {
  // The first batch has no error, and the last row an error of 3.
  const Model model = line();
  const Arrays rows = {{"x", floats({3, 1}, {1, 1, 1})}, {"y", floats({3}, {1, 1, 4})}};
  EXPECT_EQ(model.fit(data::arrays(rows).batch(2), quiet)[0]["loss"], 3);
  EXPECT_EQ(slope_of(model), 1 + 0.125 * 6);
}

TEST(Fit, CountsThePenaltyOnce) {
  const Model model = line({.l2 = 2});
  const Array x = floats({3, 1}, {1, 2, 3});
  EXPECT_EQ(model.evaluate(x, x)["loss"], 2);
  EXPECT_EQ(model.fit(x, x, quiet)[0]["loss"], 2);
  EXPECT_EQ(slope_of(model), 1 - 0.125 * 4);
}

TEST(Fit, LearnsAndASavedCopyRepeatsTheLoggedValidationScores) {
  const TempDir dir;
  const Model model = classifier();
  const Arrays rows = points(100);
  const Scores last = model.fit(rows, {.epochs = 15, .validation = rows, .verbose = false}).back();
  EXPECT_EQ(last.names(),
            (Names{"loss", "accuracy", "macro_f1", "val_loss", "val_accuracy", "val_macro_f1"}));
  EXPECT_GT(last["val_accuracy"], 0.9);
  model.save(dir.path());
  const Model loaded = load(dir.path());
  loaded.compile({.loss = CrossEntropy(), .metrics = {Accuracy(), MacroF1()}});
  for (const auto& [name, value] : loaded.evaluate(rows)) EXPECT_EQ(value, last["val_" + name]);
}

TEST(Fit, GivesTheSameBitsInAScopeInTwoPartsAndFromADataset) {
  const Arrays rows = points(64);
  const Model whole = classifier(7);
  whole.fit(rows["x"], rows["label"], {.epochs = 2, .verbose = false});

  const Scope scope = Strategy().scope();
  const Model parts = classifier(7);
  const data::Dataset batches = data::arrays(rows).shuffle().with_seed(7).batch(32);
  parts.fit(batches, quiet);
  parts.fit(batches, {.epochs = 2, .initial_epoch = 1, .verbose = false});
  EXPECT_EQ(values_of(parts), values_of(whole));
}

TEST(Fit, BindsTargetsToHeadsByName) {
  const Symbol x = input("x", {1});
  const Model model(x, {{"z", Rescaling(2)(x)}, {"a", Rescaling(3)(x)}});
  model.compile({.loss = MeanSquaredError()});
  Arrays rows = {{"a", floats({1}, {6})}, {"x", floats({1, 1}, {1})}, {"z", floats({1}, {1})}};
  EXPECT_EQ(model.evaluate(rows), (Scores{{"loss", 10}, {"z_loss", 1}, {"a_loss", 9}}));
  rows.erase("a");
  EXPECT_TRUE(fails_with([&] { (void)model.evaluate(rows); }, {this_line(), "\"a\" has no"}));
}

TEST(Fit, StopsWhenACallbackAsks) {
  Names events;
  const Callback callback{.after_step =
                              [&](FitProgress& progress) {
                                events.push_back(std::to_string(progress.step));
                                progress.stop = progress.epoch == 1;
                              },
                          .after_epoch = [&](FitProgress&) { events.emplace_back("end"); }};
  const Array x = floats({2, 1}, {1, 2});
  const History history =
      line().fit(x, x, {.epochs = 5, .batch_size = 1, .callbacks = {callback}, .verbose = false});
  EXPECT_EQ(events, (Names{"1", "2", "end", "1", "end"}));
  EXPECT_EQ(history.size(), 2);
}

TEST(Fit, ReportsInPlainLinesWhereThereIsNoTerminal) {
  testing::internal::CaptureStderr();
  line().fit(floats({1, 1}, {1}), floats({1}, {3}));
  line().fit(floats({1, 1}, {1}), floats({1}, {3}), quiet);
  const std::string text = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(text.starts_with("epoch 1/1 took ")) << text;
  EXPECT_TRUE(text.ends_with(" examples/s  loss 4.0000\n")) << text;
  EXPECT_EQ(text.find_first_of("\r\n\x1b"), text.size() - 1) << text;
}

TEST(Freezing, HoldsWeightsAndStatisticsBitForBitUntilTheStepAfterUnfreezing) {
  const Model model = classifier();
  const Layer body = model.layer("body");
  const Arrays start = values_of(body);
  const Arrays head = values_of(model.layer("head"));
  body.set_trainable(false);
  const Callback unfreeze{.after_step = [&](FitProgress& progress) {
    if (progress.step != 2) return;
    EXPECT_EQ(values_of(body), start);
    EXPECT_NE(values_of(model.layer("head")), head);
    body.set_trainable(true);
  }};
  model.fit(points(24), {.batch_size = 8, .callbacks = {unfreeze}, .verbose = false});
  for (const char* name : {"dense/kernel", "batch_norm/gamma", "batch_norm/moving_mean"}) {
    EXPECT_NE(values_of(body)[name], start[name]) << name;
  }
}

TEST(Freezing, TakesEffectAtTheNextStepOfACustomLoop) {
  const Model model = line();
  const Variable offset("offset", Array::scalar(0.F));
  const SGD optimizer({.learning_rate = 0.25});
  const Function step = model.strategy().function([&](const Tensors& batch) -> Tensors {
    const Tensor loss = sum(model(batch["x"], training)) + offset;
    std::vector<Variable> variables = model.trainable_variables();
    variables.push_back(offset);
    optimizer.apply_gradients(gradients(loss, variables));
    return {};
  });
  std::vector<double> slopes;
  for (const bool trainable : {false, true, false, true}) {
    model.set_trainable(trainable);
    step({{"x", floats({1, 1}, {1})}});
    slopes.push_back(slope_of(model));
  }
  EXPECT_EQ(slopes, (std::vector{1.0, 0.75, 0.75, 0.5}));
}

TEST(Inference, SeesEachExampleOnceAndKeepsItsIdWhateverTheBatchSize) {
  const Model model = line();
  const Arrays rows = {{"id", Array({5}, Names{"a", "b", "c", "d", "e"})},
                       {"x", floats({5, 1}, {1, 2, 3, 4, 5})},
                       {"y", Array(f32, {5})}};
  for (const std::int64_t batch : {1, 3, 32}) {
    EXPECT_EQ(model.evaluate(rows, {.batch_size = batch})["loss"], 11);
    EXPECT_EQ(model.predict(data::arrays(rows).batch(batch), {.keep = {"id"}}),
              (Arrays{{"output", rows["x"]}, {"id", rows["id"]}}));
  }
}

TEST(Inference, AppliesASoftmaxOnlyOnce) {
  const Array x = floats({1, 2}, {0, std::log(3)});
  for (const char* last : {"linear", "softmax"}) {
    const Sequential model(input("x", {2}), {Activation(last)});
    EXPECT_TRUE(
        near(model.predict(x, {.probabilities = true}), floats({1, 2}, {0.25, 0.75}), 1e-6));
  }
}

TEST(FitErrors, AShapeThatDoesNotFitNamesTheUsersLine) {
  const Model model = classifier();
  const Array x(f32, {4, 2});
  const Array y(i32, {4});
  const Array wide(f32, {4, 3});
  EXPECT_TRUE(fails_with([&] { model.fit(wide, y); }, {this_line(), "f32[2]", "f32[4, 3]"}));
  EXPECT_TRUE(fails_with([&] { model.fit(x, wide); }, {this_line(), "labels f32[4, 3]"}));
  EXPECT_TRUE(fails_with([&] { model.fit(x, y.rows(0, 3)); }, {this_line(), "3", "4"}));
  EXPECT_TRUE(fails_with([&] { (void)model.predict(wide); }, {this_line(), "f32[4, 3]"}));
  const Arrays misnamed = {{"pixels", x}, {"label", y}};
  EXPECT_TRUE(fails_with([&] { model.fit(misnamed); }, {this_line(), "\"x\"", "\"pixels\""}));
}

TEST(FitErrors, ALabelOutOfRangeNamesItsExample) {
  const Model model = classifier();
  const Array x(f32, {5, 2});
  const Array y({5}, {0, 1, 0, 7, 1});
  const Names parts = {"fit_test.cpp:", "label 7 is out of range", "row 3"};
  EXPECT_TRUE(fails_with([&] { model.fit(x, y, {.batch_size = 2}); }, parts));
  EXPECT_TRUE(fails_with([&] { (void)model.evaluate(x, y, {.batch_size = 3}); }, parts));
}

TEST(FitErrors, ALossThatIsNotFiniteNamesItsStep) {
  const Arrays rows = {{"x", floats({3, 1}, {1, NAN, 1})}, {"y", Array(f32, {3})}};
  const data::Dataset batches = data::arrays(rows).batch(1);
  EXPECT_TRUE(fails_with([&] { line().fit(batches); }, {"step 2 of epoch 1", "the loss is"}));
}

TEST(FitErrors, SayWhatIsMissing) {
  const Array x = floats({1, 1}, {1});
  const Sequential bare(input("x", {1}), {Dense(1)});
  EXPECT_TRUE(fails_with([&] { bare.fit(x, x); }, {this_line(), "model.compile"}));
  EXPECT_TRUE(fails_with([&] { bare.compile({}); }, {this_line(), "needs a loss"}));
  const Model model = line();
  EXPECT_TRUE(fails_with([&] { model.fit(Examples()); }, {this_line(), "no examples"}));
  model.set_trainable(false);
  EXPECT_TRUE(fails_with([&] { model.fit(x, x); }, {this_line(), "no trainable weights"}));
}

}  // namespace
}  // namespace lockstep::test
