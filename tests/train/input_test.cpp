// How fit, evaluate and predict take datasets, and how batches are mixed.
#include <cmath>
#include <numbers>
#include <set>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

/// Examples with x = 0, 1, 2 and so on, and y = 0.
Arrays ramp_example(std::int64_t position) {
  return {{"x", Array({1}, {static_cast<float>(position)})}, {"y", Array::scalar(0.f)}};
}

/// y = x, and it never learns. Its loss is the mean of its outputs, and so shows what it was fed.
Model mirror() {
  Model model = Sequential(input("x", {1}), {Dense(1, {.use_bias = false, .initializer = ones()})});
  model.compile({.optimizer = SGD({.learning_rate = 0}),
                 .loss = [](const Tensor& output, const Tensor&) { return output; }});
  return model;
}

std::vector<double> losses(const data::Dataset& dataset, FitOptions options) {
  options.verbose = false;
  std::vector<double> all;
  for (const Scores& scores : mirror().fit(dataset, options)) all.push_back(scores["loss"]);
  return all;
}

TEST(StepsPerEpoch, EachEpochGoesOnWhereTheLastOneStopped) {
  const data::Dataset five = data::from_function(5, ramp_example);
  for (const data::Dataset& dataset : {five.repeat().batch(1), five.batch(1)}) {
    EXPECT_EQ(losses(dataset, {.epochs = 4, .steps_per_epoch = 2}),
              (std::vector{0.5, 2.5, 2.0, 1.5}));
    EXPECT_EQ(losses(dataset, {.epochs = 4, .steps_per_epoch = 2, .initial_epoch = 3}),
              std::vector{1.5});
  }
}

TEST(StepsPerEpoch, AnEndlessDatasetWithoutItIsAnErrorUpFront) {
  const data::Dataset forever = data::from_function(5, ramp_example).repeat();
  const Model model = mirror();
  EXPECT_TRUE(fails_with([&] { model.fit(forever); }, {this_line(), "steps_per_epoch"}));
  EXPECT_TRUE(fails_with([&] { (void)model.evaluate(forever); }, {"endless", "take()"}));
  EXPECT_TRUE(fails_with([&] { (void)model.predict(forever); }, {"endless"}));
  EXPECT_TRUE(fails_with([&] { model.fit(forever, {.steps_per_epoch = 1, .validation = forever}); },
                         {"endless"}));
}

TEST(BadExamples, AreLeftOutOfScoresAndPredictions) {
  const auto get = [](std::int64_t position) {
    if (position == 1) throw Error("rotten");
    return ramp_example(position);
  };
  const data::Dataset dataset = data::from_function(5, get, {.skip_bad_records = true}).batch(2);
  EXPECT_EQ(mirror().evaluate(dataset)["loss"], (0 + 2 + 3 + 4) / 4.0);
  EXPECT_EQ(mirror().predict(dataset).begin()->second, Array({4, 1}, {0.f, 2.f, 3.f, 4.f}));
  EXPECT_EQ(dataset.skipped().size(), 1);
}

TEST(DefaultShuffle, LetsDataSortedByClassTrainWell) {
  // A batch of one class alone is useless, as BatchNorm takes away the very mean that tells it.
  const auto get = [](std::int64_t position) {
    const int label = static_cast<int>(position / 512);
    const auto x = static_cast<float>(2 * label + Random(position).uniform());
    return Arrays{{"x", Array({1}, {x})}, {"label", Array::scalar(label)}};
  };
  const data::Dataset sorted = data::from_function(1024, get);
  const auto loss_after = [&](const data::Dataset& dataset) {
    const Model model = Sequential(input("x", {1}), {BatchNorm({.momentum = 0.9}), Dense(2)});
    model.compile({.optimizer = Adam({.learning_rate = 0.02}), .loss = CrossEntropy()});
    model.fit(dataset, {.epochs = 3, .verbose = false});
    return model.evaluate(sorted)["loss"];
  };
  EXPECT_LT(loss_after(sorted.shuffle()), 0.05);
  EXPECT_GT(loss_after(sorted.shuffle({.buffer = 16})), 0.3);
}

/// The results of mixing one batch with each of `count` keys.
std::vector<Arrays> mixtures(const Mixer& mix, const Array& images, std::uint32_t count) {
  const Function step = Strategy().function([&](const Tensors& inputs) -> Tensors {
    const Mixed mixed = mix(inputs["images"], inputs["key"]);
    return {{"images", mixed.images}, {"weight", mixed.weight}};
  });
  std::vector<Arrays> all(count);
  for (std::uint32_t i = 0; i < count; ++i)
    all[i] = step({{"images", images}, {"key", Array({2}, {i, 7U})}});
  return all;
}

TEST(MixUp, BlendsEachRowWithItsPartnerAndRoundsPixels) {
  for (const Arrays& result :
       mixtures(MixUp(1), Array({3}, std::vector<std::uint8_t>{0, 9, 255}), 20)) {
    const double weight = result["weight"].item();
    EXPECT_EQ(result["images"].dtype(), u8);
    EXPECT_NEAR(result["images"].at(0), (1 - weight) * 255, 0.501);
    EXPECT_EQ(result["images"].at(1), 9);
    EXPECT_NEAR(result["images"].at(2), weight * 255, 0.501);
  }
}

TEST(MixUp, WeightsFollowTheBetaDistribution) {
  const std::vector<std::pair<double, std::function<double(double)>>> cases = {
      {0.5, [](double x) { return 2 / std::numbers::pi * std::asin(std::sqrt(x)); }},
      {1, [](double x) { return x; }},
      {2, [](double x) { return x * x * (3 - 2 * x); }}};
  for (const auto& [alpha, share_below] : cases) {
    std::vector<double> weights;
    for (const Arrays& result : mixtures(MixUp(alpha), Array(f32, {2}), 2000)) {
      weights.push_back(result["weight"].item());
    }
    std::ranges::sort(weights);
    double distance = 0;
    for (int i = 0; i < 2000; ++i)
      distance = std::max(distance, std::abs(share_below(weights[i]) - i / 2000.0));
    EXPECT_LT(distance, 1.95 / std::sqrt(2000)) << alpha;  // Kolmogorov's bound at 1 in 1,000
  }
  for (const Arrays& result : mixtures(MixUp(0.01), Array(f32, {2}), 200)) {
    EXPECT_NEAR(result["weight"].item(), 0.5, 0.5);
  }
  EXPECT_TRUE(fails_with([] { MixUp(0); }, {this_line(), "alpha"}));
}

TEST(CutMix, SwapsOneRectangleAndWeighsThePixelsThatAreLeft) {
  constexpr int height = 5;
  constexpr int width = 8;
  Array images(u8, {2, height, width, 1});
  std::fill_n(images.mutable_values<std::uint8_t>().begin() + height * width, height * width, 1);
  double total = 0;
  for (const Arrays& result : mixtures(CutMix(), images, 100)) {
    const Array& mixed = result["images"];
    std::set<int> rows;
    std::set<int> columns;
    int pasted = 0;
    for (int i = 0; i < height * width; ++i) {
      EXPECT_EQ(mixed.at(i) + mixed.at(height * width + i), 1);
      if (mixed.at(i) == 0) continue;
      ++pasted;
      rows.insert(i / width);
      columns.insert(i % width);
    }
    EXPECT_EQ(pasted, rows.size() * columns.size());
    EXPECT_NEAR(result["weight"].item(), 1 - pasted / double{height * width}, 1e-6);
    total += result["weight"].item();
  }
  // A side s keeps s - s^2 / 4 inside, on average, and s^2 is uniform: 1 - (1/2 - 1/5 + 1/48).
  EXPECT_NEAR(total / 100, 0.679, 0.08);
}

TEST(Mixing, PairsRowsAcrossReplicas) {
  const Arrays rows = {{"x", uniform({7, 4, 4, 1}, 1)}, {"y", uniform({7, 1}, 2)}};
  for (const Mixer& mix : {MixUp(1), CutMix()}) {
    const auto losses_on = [&](const std::string& strategy) {
      const Scope scope = Strategy(strategy).scope();
      const Model model = Sequential(input("x", {4, 4, 1}), {Flatten(), Dense(1)});
      model.compile({.optimizer = SGD(), .loss = MeanSquaredError(), .mix = mix});
      return model.fit(rows, {.epochs = 4, .verbose = false});
    };
    const History one = losses_on("cpu");
    const History three = losses_on("cpu:3");
    for (int epoch = 0; epoch < 4; ++epoch)
      EXPECT_NEAR(three[epoch]["loss"], one[epoch]["loss"], 1e-5);
  }
}

TEST(Mixing, InFitHasOneWeightForAllHeadsAndLeavesScoringAlone) {
  // With these losses, a row's is zero only if input and target were mixed by the same weight.
  const Symbol x = input("x", {1});
  const auto head = [&] { return Dense(1, {.use_bias = false, .initializer = ones()})(x); };
  const Model model({x}, {{"a", head()}, {"b", head()}});
  const Array values({4, 1}, {1.f, 2.f, 4.f, 8.f});
  const data::Dataset rows = data::arrays({{"x", values}, {"a", values}, {"b", values}}).batch(4);
  const Loss difference = [](const Tensor& output, const Tensor& target) {
    return (output - target) * cast(iota(output.shape()), f32);
  };
  const Optimizer still = SGD({.learning_rate = 0});
  model.compile({.optimizer = still, .loss = difference, .mix = MixUp(1)});
  for (const Scores& scores : model.fit(rows, {.epochs = 5, .verbose = false})) {
    EXPECT_NEAR(scores["a_loss"], 0, 1e-5);
    EXPECT_NEAR(scores["b_loss"], 0, 1e-5);
  }
  model.compile({.optimizer = still, .loss = MeanSquaredError(), .mix = MixUp(1)});
  const History history = model.fit(rows, {.epochs = 2, .validation = rows, .verbose = false});
  EXPECT_GT(history[0]["loss"], 0);
  EXPECT_NE(history[0]["loss"], history[1]["loss"]);
  EXPECT_EQ(history[0]["val_loss"], 0);
}

}  // namespace
}  // namespace lockstep::test
