// Several outputs, and the weights of outputs, classes and examples.
#include <cmath>

#include "support/strategies.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

/// "z" is twice the input "b", and "a" three times the input "y": equal shapes, out of order.
Model two_lines() {
  const Symbol y = input("y", {1});
  const Symbol b = input("b", {1});
  return {{y, b}, {{"z", Rescaling(2)(b)}, {"a", Rescaling(3)(y)}}};
}

/// The errors of "z" are 1 and 3, and those of "a" 2 and 4.
Arrays line_rows() {
  return {{"a", floats({2}, {1, 2})},
          {"b", floats({2, 1}, {5, 6})},
          {"w", floats({2}, {3, 1})},
          {"y", floats({2, 1}, {1, 2})},
          {"z", floats({2}, {9, 9})}};
}

Model two_classifiers() {
  const Symbol x = input("x", {3});
  const Symbol hidden = BatchNorm()(Dense(4, {.activation = "tanh"})(x));
  return {x, {{"z", Dense(3)(hidden)}, {"a", Dense(3)(hidden)}}};
}

Arrays class_rows() {
  return {{"x", uniform({7, 3}, 1)},
          {"a", Array({7}, {2, 2, 1, 0, 0, 1, 2})},
          {"z", Array({7}, {0, 1, 2, 0, 1, 2, 0})}};
}

TEST(Heads, BindInputsLossesWeightsAndMetricsByName) {
  const Model model = two_lines();
  model.compile({.loss = "mse",
                 .metrics = {"mse"},
                 .outputs = {{"a", {.loss = "mae", .loss_weight = 10, .metrics = {"mae"}}},
                             {"z", {.sample_weights = "w"}}}});
  EXPECT_EQ(model.evaluate(line_rows()), (Scores{{"loss", 6 + 10 * 3},
                                                 {"z_loss", (3 * 1 + 9) / 2},
                                                 {"z_mse", (3 * 1 + 9) / 4},
                                                 {"a_loss", 3},
                                                 {"a_mae", 3}}));
}

TEST(Heads, RefuseWhatNamesNoOutputOrDoesNotFitIt) {
  const Model model = two_classifiers();
  const auto with = [&](const Named<OutputOptions>& outputs) {
    return [&model, outputs] { model.compile({.loss = CrossEntropy(), .outputs = outputs}); };
  };
  EXPECT_TRUE(
      fails_with(with({{"b", {}}}), {"heads_test.cpp:", "no output \"b\"", "\"z\", \"a\""}));
  EXPECT_TRUE(fails_with(with({{"a", {.loss_weight = -1}}}), {"output \"a\"", "loss weight"}));
  EXPECT_TRUE(fails_with(with({{"z", {.class_weights = {1, 2}}}}),
                         {"output \"z\"", "3 classes", "2 class weights"}));
  EXPECT_TRUE(fails_with([&] { model.compile({.outputs = {{"z", {.loss = "mse"}}}}); },
                         {"output \"a\"", "needs a loss"}));
  with({{"a", {.loss = "mse"}}})();
  EXPECT_TRUE(
      fails_with([&] { model.fit(class_rows()); }, {"output \"a\"", "i32[7]", "f32[7, 3]"}));
}

TEST(SampleWeights, AreNeededInTrainingAndCheckedThere) {
  const Model model = Sequential(input("x", {1}), {Dense(1, {.initializer = ones()})});
  model.compile({.loss = "mse", .sample_weights = "w"});
  Arrays rows = {{"x", floats({2, 1}, {1, 3})}, {"y", Array(f32, {2})}};
  EXPECT_EQ(model.evaluate(rows)["loss"], 5);
  EXPECT_TRUE(fails_with([&] { model.fit(rows); }, {this_line(), "sample weights \"w\""}));
  // They are not taken for the target.
  rows.set("w", floats({2}, {4, 0}));
  EXPECT_EQ(model.evaluate(rows)["loss"], 2);
  rows.set("w", floats({2}, {1, -2}));
  EXPECT_TRUE(fails_with([&] { (void)model.evaluate(rows); }, {"sample weight", "-2", "row 1"}));
  rows.set("w", Array(f32, {2, 2}));
  EXPECT_TRUE(fails_with([&] { model.fit(rows); }, {"one number for each", "f32[2, 2]"}));
}

TEST(ClassWeights, ScaleTheTrainingLossOfAYesOrNoAndLeaveValidationAlone) {
  const Model model = Sequential(input("x", {1}), {Dense(1, {.initializer = zeros()})});
  model.compile({.optimizer = SGD({.learning_rate = 0}), .loss = "bce", .class_weights = {1, 10}});
  const Arrays rows = {{"x", Array(f32, {3, 1})}, {"y", Array({3}, {0, 1, 0})}};
  const Scores scores = model.fit(rows, {.validation = rows, .verbose = false})[0];
  EXPECT_NEAR(scores["loss"], 4 * std::log(2), 1e-6);
  EXPECT_NEAR(scores["val_loss"], std::log(2), 1e-6);
}

LOCKSTEP_ON_EACH_STRATEGY(WeightedHeads, "cpu", "cpu:3");

TEST_P(WeightedHeads, TrainAlikeByClassAndByExampleEvenWhenMixed) {
  Arrays rows = class_rows();
  rows.set("of_a", floats({7}, {4, 4, 0.5, 1, 1, 0.5, 4}));
  rows.set("of_z", floats({7}, {3, 0, 2, 3, 0, 2, 3}));
  const auto train = [&](const Named<OutputOptions>& outputs) {
    const Model model = two_classifiers();
    model.compile({.optimizer = SGD({.learning_rate = 0.1}),
                   .loss = CrossEntropy(),
                   .outputs = outputs,
                   .mix = MixUp(2)});
    model.fit(rows, {.epochs = 10, .verbose = false});
    return values_of(model);
  };
  const Arrays start = values_of(two_classifiers());
  const Arrays by_class =
      train({{"a", {.class_weights = {1, 0.5, 4}}}, {"z", {.class_weights = {3, 0, 2}}}});
  const Arrays by_example =
      train({{"a", {.sample_weights = "of_a"}}, {"z", {.sample_weights = "of_z"}}});
  EXPECT_LT(drift(by_class, by_example, start), 1e-6);
  EXPECT_GT(drift(by_class, train({}), start), 0.1);
}

TEST_P(WeightedHeads, RepeatTheirLoggedValidationScoresWhenReloadedElsewhere) {
  const TempDir dir;
  // With moving averages, those are what is validated and what is saved.
  const CompileOptions options{.optimizer = Adam({.learning_rate = 0.05, .ema_momentum = 0.8}),
                               .loss = CrossEntropy(),
                               .metrics = {Accuracy(), MacroF1()},
                               .outputs = {{"a", {.loss_weight = 2, .class_weights = {1, 2, 3}}}}};
  const Model model = two_classifiers();
  model.compile(options);
  const Scores logged =
      model.fit(class_rows(), {.epochs = 5, .validation = class_rows(), .verbose = false}).back();
  model.save(dir.path());
  for (const char* name : {"cpu", "cpu:4"}) {
    const Scope scope = make_strategy(name).scope();
    const Model loaded = load(dir.path());
    loaded.compile(options);
    for (const auto& [score, value] : loaded.evaluate(class_rows(), {.batch_size = 3})) {
      EXPECT_NEAR(value, logged["val_" + score], 1e-6) << score << " on " << name;
    }
  }
}

TEST(MovingAverage, IsValidatedAndKeptWhileTrainingGoesOnFromTheWeightsThemselves) {
  // Each step halves the weight: 1/2, 1/4, 1/8. The averages are 1/2, 3/8, 1/4.
  const Model model =
      Sequential(input("x", {1}), {Dense(1, {.use_bias = false, .initializer = ones()})});
  model.compile({.optimizer = SGD({.learning_rate = 0.25, .ema_momentum = 0.5}), .loss = "mse"});
  const Examples rows(floats({1, 1}, {1}), floats({1}, {0}));
  const History history = model.fit(rows, {.epochs = 3, .validation = rows, .verbose = false});
  EXPECT_EQ(history[1]["val_loss"], 9.0 / 64);
  EXPECT_EQ(history[2]["loss"], 1.0 / 16);
  EXPECT_EQ(values_of(model)["dense/kernel"].item(), 0.25);
}

TEST(ConfusionMatrix, OfAModelCountsEachExampleOnceByLabelAndPrediction) {
  const Symbol x = input("x", {2});
  const Model model(x, {{"z", Rescaling(1)(x)}, {"a", Rescaling(-1)(x)}});
  const Arrays rows = {{"x", floats({5, 2}, {1, 0, 1, 0, 1, 0, 0, 1, 0, 1})},
                       {"a", Array({5}, {0, 0, 0, 0, 1})},
                       {"z", Array({5}, {0, 1, 1, 1, 1})}};
  using Counts = ConfusionMatrix::Counts;
  EXPECT_EQ(model.confusion_matrix(rows, "z", {.batch_size = 3}), (Counts{{1, 0}, {2, 2}}));
  EXPECT_EQ(model.confusion_matrix(rows, "a"), (Counts{{1, 3}, {1, 0}}));
  EXPECT_TRUE(fails_with([&] { (void)model.confusion_matrix(rows); }, {this_line(), "one output"}));
}

TEST(Flips, AverageOverMirrorImagesAndMirrorImageOutputsBack) {
  const Symbol x = input("x", {2, 2, 1});
  const Model model(x, {{"row", Flatten()(x)}, {"image", Rescaling(1)(x)}});
  const Arrays rows = {{"x", floats({1, 2, 2, 1}, {1, 3, 10, 30})}};
  const Arrays sideways = model.predict(rows, {.flips = Flips::left_right});
  EXPECT_EQ(sideways["row"], floats({1, 4}, {2, 2, 20, 20}));
  EXPECT_EQ(sideways["image"], rows["x"]);
  EXPECT_EQ(model.predict(rows, {.flips = Flips::all})["row"], floats({1, 4}, {11, 11, 11, 11}));
  EXPECT_EQ(model.predict(rows)["row"], rows["x"].reshape({1, 4}));
  EXPECT_TRUE(fails_with([] { (void)two_lines().predict(line_rows(), {.flips = Flips::all}); },
                         {"flips need an input of [height"}));
}

TEST(Flips, AverageProbabilitiesAndNotLogitsWhereThoseAreAskedFor) {
  const Sequential model(input("x", {1, 2, 1}),
                         {Flatten(), Dense(1, {.initializer = holding({1, 0})})});
  const Array x = floats({1, 1, 2, 1}, {0, std::log(3)});
  EXPECT_NEAR(model.predict(x, {.probabilities = true, .flips = Flips::left_right}).item(),
              (0.5 + 0.75) / 2, 1e-6);
}

TEST(AveragePredictions, TakesTheMeanOfFloatsAndWantsAllElseEqual) {
  const Array ids({2}, std::vector<std::string>{"a", "b"});
  const Arrays first = {{"p", floats({2}, {1, 2})}, {"id", ids}};
  Arrays second = {{"id", ids}, {"p", floats({2}, {2, 6})}};
  EXPECT_EQ(average_predictions({first, second}),
            (Arrays{{"p", floats({2}, {1.5, 4})}, {"id", ids}}));
  const auto average = [&] { average_predictions({first, second}); };
  second.set("id", Array({2}, std::vector<std::string>{"b", "a"}));
  EXPECT_TRUE(fails_with(average, {"\"id\" differs"}));
  second.set("p", Array(f32, {3}));
  EXPECT_TRUE(fails_with(average, {"\"p\"", "f32[2]", "f32[3]"}));
  second.erase("p");
  EXPECT_TRUE(fails_with(average, {"same outputs"}));
  EXPECT_TRUE(fails_with([] { average_predictions({}); }, {this_line(), "no predictions"}));
}

}  // namespace
}  // namespace lockstep::test
