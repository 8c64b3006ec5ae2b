// Each metric against its definition, worked out here in doubles.
#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/strategies.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_ON_EACH_STRATEGY(Metrics);

constexpr int rows = 53;

/// The metric's result over all rows, which must be the same at each batch size.
void expect_score(const Metric& metric, const Array& outputs, const Array& targets,
                  double expected) {
  const Symbol x = input("x", outputs.shape().row());
  const Model model(x, Activation("linear")(x));
  model.compile({.loss = [](const Tensor& output, const Tensor&) { return output * 0; },
                 .metrics = {metric}});
  for (const int batch : {1, 7, 64}) {
    EXPECT_NEAR(model.evaluate(outputs, targets, {batch})[metric.name()], expected, 1e-6) << batch;
  }
}

Array labels_of(int classes) {
  std::vector<std::int32_t> labels(rows);
  for (int i = 0; i < rows; ++i) labels[i] = i * i % 7 % classes;
  return {{rows}, labels};
}

double share_of_ordered_pairs(const std::function<double(int)>& score,
                              const std::function<bool(int)>& is_yes) {
  double ordered = 0;
  double pairs = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < rows; ++j) {
      if (!is_yes(i) || is_yes(j)) continue;
      ordered += score(i) > score(j) ? 1 : score(i) == score(j) ? 0.5 : 0;
      pairs += 1;
    }
  }
  return ordered / pairs;
}

TEST_P(Metrics, ExactAucOrdersProbabilitiesThatAreAllTinyAndCountsTiesAsHalves) {
  const Array labels = labels_of(2);
  Array logits(f32, {rows, 1});
  for (int i = 0; i < rows; ++i)
    logits.mutable_values()[i] = static_cast<float>(-12 + i % 4 + 2 * labels.at(i));
  const double expected = share_of_ordered_pairs([&](int i) { return logits.at(i); },
                                                 [&](int i) { return labels.at(i) == 1; });
  ASSERT_GT(expected, 0.8);
  expect_score(ExactAUC(), logits, labels, expected);
}

TEST_P(Metrics, ExactAucOfSeveralTagsIsTheMeanOverThoseWithBothAnswers) {
  const Array logits = uniform({rows, 3}, 1, -3, 3);
  Array tags(f32, {rows, 3});
  for (int i = 0; i < 3 * rows; ++i)
    tags.mutable_values()[i] = i % 3 < 2 && logits.at(i) + i % 5 > 2 ? 1 : 0;
  double expected = 0;
  for (const int tag : {0, 1}) {
    expected += share_of_ordered_pairs([&](int i) { return logits.at(3 * i + tag); },
                                       [&](int i) { return tags.at(3 * i + tag) == 1; }) /
                2;
  }
  expect_score(ExactAUC(), logits, tags, expected);
}

TEST_P(Metrics, QuadraticKappaWeighsAMissByItsSquare) {
  const Array labels = labels_of(3);
  const auto guess = [&](int i) { return i % 4 == 0 ? i % 3 : static_cast<int>(labels.at(i)); };
  Array logits(f32, {rows, 3});
  double seen = 0;
  double by_chance = 0;
  for (int i = 0; i < rows; ++i) {
    logits.mutable_values()[3 * i + guess(i)] = 1;
    seen += std::pow(labels.at(i) - guess(i), 2);
    for (int j = 0; j < rows; ++j) by_chance += std::pow(labels.at(i) - guess(j), 2) / rows;
  }
  expect_score(QuadraticKappa(), logits, labels, 1 - seen / by_chance);
}

TEST_P(Metrics, RmseAndR2AreMeansOverTheTargetsAndSurviveALargeMean) {
  const Array targets = uniform({rows, 2}, 2, 99999, 100001);
  Array outputs = uniform({rows, 2}, 3, -0.5, 0.5);
  for (int i = 0; i < 2 * rows; ++i) outputs.mutable_values()[i] += targets.values()[i];
  double rmse = 0;
  double r2 = 0;
  for (const int unit : {0, 1}) {
    double mean = 0;
    double squares = 0;
    double spread = 0;
    for (int i = unit; i < 2 * rows; i += 2) mean += targets.at(i) / rows;
    for (int i = unit; i < 2 * rows; i += 2) {
      squares += std::pow(outputs.at(i) - targets.at(i), 2);
      spread += std::pow(targets.at(i) - mean, 2);
    }
    rmse += std::sqrt(squares / rows) / 2;
    r2 += (1 - squares / spread) / 2;
  }
  expect_score(RootMeanSquaredError(), outputs, targets, rmse);
  expect_score(R2Score(), outputs, targets, r2);
}

TEST_P(Metrics, ThoseForOneClassInARowRefuseMultiHotTargets) {
  const Array tags({2, 3}, {1.F, 0.F, 0.F, 1.F, 1.F, 0.F});
  for (const Metric& metric :
       {Metric(Accuracy()), Metric(TopKAccuracy(2)), Metric(MacroF1()), Metric(QuadraticKappa())}) {
    const Symbol x = input("x", {3});
    const Model model(x, Dense(3)(x));
    model.compile({.loss = BinaryCrossEntropy(), .metrics = {metric}});
    EXPECT_TRUE(
        fails_with([&] { (void)model.evaluate(tags, tags); }, {"multi-hot", "BinaryAccuracy"}))
        << metric.name();
  }
}

}  // namespace
}  // namespace lockstep::test
