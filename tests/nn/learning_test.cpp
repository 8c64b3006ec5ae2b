// Losses, metrics, optimizers and schedules, each against arithmetic.
#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

Array loss_of(const Loss& loss, const Array& output, const Array& target) {
  return eval([&](const Tensor& x) { return loss(x, constant(target)); }, output);
}

/// Their softmax is 1/8, 2/8, 5/8 and then 1/3 each.
Array logits() { return floats({2, 3}, {0, std::log(2), std::log(5), 7, 7, 7}); }

TEST(CrossEntropy, TakesClassNumbersInAnyFormOrOneHotRows) {
  const Array expected = floats({2}, {std::log(4), std::log(3)});
  for (const Array& labels : {Array({2}, {1, 0}), Array({2, 1}, {1, 0}), floats({2}, {1, 0}),
                              floats({2, 3}, {0, 1, 0, 1, 0, 0})}) {
    EXPECT_TRUE(near(loss_of(CrossEntropy(), logits(), labels), expected, 1e-6)) << labels;
  }
}

TEST(CrossEntropy, SpreadsTheSmoothedShareOverAllClasses) {
  const double first = 0.1 * std::log(8) + 0.8 * std::log(4) + 0.1 * std::log(1.6);
  EXPECT_TRUE(near(loss_of(CrossEntropy({.label_smoothing = 0.3}), logits(), Array({2}, {1, 0})),
                   floats({2}, {first, std::log(3)}), 1e-6));
}

TEST(CrossEntropy, IsAsStableAfterASoftmaxLayerAsOnLogits) {
  const Activation softmax_layer("softmax");
  const Arrays results = eval(
      [&](const Tensors& in) -> Tensors {
        const Tensor loss = sum(cross_entropy(softmax_layer(in["x"]), in["y"]));
        return {{"loss", loss}, {"slope", gradient(loss, in["x"])}};
      },
      {{"x", floats({1, 3}, {500, -500, -HUGE_VAL})}, {"y", Array({1}, {1})}});
  EXPECT_EQ(results["loss"].item(), 1000);
  EXPECT_TRUE(near(results["slope"], floats({1, 3}, {1, -1, 0}), 0));
}

TEST(CrossEntropy, RefusesLabelsThatAreNoClass) {
  const auto with = [](const Array& labels) {
    return [labels] { loss_of(CrossEntropy(), logits(), labels); };
  };
  EXPECT_TRUE(fails_with(with(Array({2}, {0, 3})), {"label 3 is out of range", "3 classes"}));
  EXPECT_TRUE(fails_with(with(Array({2}, {-1, 0})), {"label -1 is out of range"}));
  EXPECT_TRUE(fails_with(with(floats({2}, {0, 1.5})), {"label 1.5", "whole numbers"}));
  EXPECT_TRUE(fails_with(with(Array(f32, {2, 4})), {"f32[2, 4]", "f32[2, 3]"}));
}

TEST(Losses, StayExactWhereProbabilitiesRoundToZeroOrOne) {
  const auto expect = [](const Loss& loss, const char* last, const Array& target, double value,
                         const std::vector<double>& slope) {
    const Activation activation(last);
    const Arrays results = eval(
        [&](const Tensors& in) -> Tensors {
          const Tensor total = sum(loss(activation(in["x"]), in["y"]));
          return {{"loss", total}, {"slope", gradient(total, in["x"])}};
        },
        {{"x", floats({1, 2}, {200, -200})}, {"y", target}});
    EXPECT_NEAR(results["loss"].item(), value, 1e-4) << last;
    EXPECT_TRUE(near(results["slope"], floats({1, 2}, slope), 1e-6)) << last;
  };
  const Array both = floats({1, 2}, {1, 1});
  expect(BinaryCrossEntropy(), "sigmoid", both, 100, {0, -0.5});
  expect(BinaryFocalCrossEntropy({.gamma = 0.5}), "linear", both, 100, {0, -0.5});
  expect(FocalCrossEntropy(), "softmax", Array({1}, {1}), 100, {0.25, -0.25});
  expect(FocalCrossEntropy({.gamma = 0.5}), "linear", Array({1}, {0}), 0, {0, 0});
  expect(LogCosh(), "linear", both, 200 - std::log(2), {0.5, -0.5});
}

TEST(Losses, RefuseTheOtherKindsProbabilitiesAndTargetsOutOfRange) {
  const auto after = [](const char* last, const Loss& loss) {
    const Loss whole = [=](const Tensor& x, const Tensor& y) {
      return loss(Activation(last)(x), y);
    };
    return [whole] { loss_of(whole, logits(), floats({2, 3}, {0, 1, 0, 0, 0, 2})); };
  };
  EXPECT_TRUE(fails_with(after("sigmoid", CrossEntropy()), {"sigmoid", "BinaryCrossEntropy"}));
  EXPECT_TRUE(fails_with(after("softmax", BinaryCrossEntropy()), {"softmax", "ls::CrossEntropy"}));
  EXPECT_TRUE(fails_with(after("linear", BinaryCrossEntropy()), {"target 2 is out of range"}));
  EXPECT_TRUE(fails_with([] { Huber(0); }, {this_line(), "delta"}));
  EXPECT_TRUE(fails_with([] { CrossEntropy({2}); }, {this_line(), "label smoothing"}));
  EXPECT_TRUE(fails_with([] { FocalCrossEntropy({.gamma = -1}); }, {this_line(), "gamma"}));
}

TEST(Names, ThatAreUnknownAreAnErrorThatListsTheKnownOnes) {
  EXPECT_TRUE(fails_with([] { Loss("hinge"); }, {this_line(), "loss \"hinge\"", "\"log_cosh\""}));
  EXPECT_TRUE(fails_with([] { Metric("iou"); }, {this_line(), "metric \"iou\"", "\"auc\""}));
  EXPECT_TRUE(fails_with([] { Optimizer("lion"); }, {this_line(), "\"lion\"", "\"nadam\""}));
  EXPECT_TRUE(fails_with([] { schedule_named("sine", 9); }, {this_line(), "\"one_cycle\""}));
}

TEST(MeanSquaredError, PairsEachRowWithItsOwnTarget) {
  const Loss loss = MeanSquaredError();
  EXPECT_EQ(loss_of(loss, floats({2, 2}, {1, 2, 3, 4}), floats({2, 2}, {0, 5, 3, 2})),
            floats({2}, {5, 2}));
  EXPECT_EQ(loss_of(loss, floats({2, 1}, {1, 5}), Array({2}, {2, 8})), floats({2}, {1, 9}));
  EXPECT_EQ(loss_of(loss, floats({2}, {1, 5}), floats({2}, {2, 8})), floats({2}, {1, 9}));
  EXPECT_TRUE(fails_with([&] { loss_of(loss, Array(f32, {2, 2}), Array(f32, {2})); },
                         {"f32[2]", "f32[2, 2]"}));
}

/// Counts six rows of four classes, `batch` at a time. The last class never occurs.
double score_in_batches(const Metric& metric, std::int64_t batch) {
  const Function step = Strategy().function([&](const Tensors& in) -> Tensors {
    metric.update(one_hot(in["predicted"], 4), in["label"]);
    return {};
  });
  const Arrays rows = {{"label", Array({6}, {0, 0, 0, 1, 1, 2})},
                       {"predicted", Array({6}, {0, 0, 1, 1, 0, 0})}};
  for (const data::Batch& part : data::arrays(rows).batch(batch).pass(0)) step(part);
  return metric.result();
}

TEST(Metrics, ComeFromSummedCountsWhateverTheBatchSize) {
  for (const std::int64_t batch : {1, 4, 6}) {
    EXPECT_DOUBLE_EQ(score_in_batches(Accuracy(), batch), 0.5);
    EXPECT_DOUBLE_EQ(score_in_batches(MacroF1(), batch), (4.0 / 7 + 2.0 / 4 + 0) / 3);
  }
}

TEST(Metrics, WeighRowsLeaveOutThoseOfWeightZeroAndReset) {
  const Mean metric;
  EXPECT_EQ(metric.result(), 0);
  const auto count = [&](const Tensors& in) -> Tensors {
    metric.update(in["x"], {}, in["weights"]);
    return {};
  };
  eval(count, {{"x", floats({3}, {2, 6, NAN})}, {"weights", floats({3}, {3, 1, 0})}});
  EXPECT_EQ(metric.result(), 3);
  metric.reset();
  eval(count, {{"x", floats({1}, {8})}, {"weights", floats({1}, {1})}});
  EXPECT_EQ(metric.result(), 8);
}

TEST(Metrics, GoOnCountingSingleRowsPastTheLastWholeNumberOfAnF32) {
  const Mean metric;
  const Function step = Strategy().function([&](const Tensors& in) -> Tensors {
    metric.update(in["x"], {}, in["weights"]);
    return {};
  });
  step({{"x", floats({1}, {0})}, {"weights", floats({1}, {0x1p26})}});
  for (int i = 0; i < 3; ++i) step({{"x", floats({1}, {1})}, {"weights", floats({1}, {1})}});
  EXPECT_EQ(metric.result(), 3 / (0x1p26 + 3));
}

TEST(Metrics, ReadOneUnitAsAYesOrNoWhetherALogitOrASigmoid) {
  for (const char* last : {"linear", "sigmoid"}) {
    const Sequential model(input("x", {1}), {Activation(last)});
    model.compile({.loss = "bce", .metrics = {"acc", "precision", "recall", "auc"}});
    const Scores scores =
        model.evaluate(floats({5, 1}, {-2, -1, 0.2, 1, 2}), Array({5}, {0, 1, 0, 0, 1}));
    EXPECT_DOUBLE_EQ(scores["acc"], 2.0 / 5);
    EXPECT_DOUBLE_EQ(scores["precision"], 1.0 / 3);
    EXPECT_DOUBLE_EQ(scores["recall"], 1.0 / 2);
    // The yes comes out ahead in four of the six pairs of a yes and a no.
    EXPECT_DOUBLE_EQ(scores["auc"], 4.0 / 6);
  }
}

TEST(Metrics, RefuseSenselessSettings) {
  EXPECT_TRUE(fails_with([] { TopKAccuracy(0); }, {this_line(), "k of 1"}));
  EXPECT_TRUE(fails_with([] { Recall({.threshold = 2}); }, {this_line(), "threshold"}));
  EXPECT_TRUE(fails_with([] { AUC({.thresholds = 1}); }, {this_line(), "two thresholds"}));
  EXPECT_TRUE(fails_with([] { score_in_batches(Recall({.class_id = 4}), 6); }, {"no class 4"}));
}

TEST(Names, GiveANewMetricOrOptimizerEachTime) {
  EXPECT_GT(score_in_batches("accuracy", 6), 0);
  EXPECT_EQ(Metric("accuracy").result(), 0);
  Optimizer("sgd").set_learning_rate(1);
  EXPECT_EQ(Optimizer("sgd").learning_rate(), 0.01F);
}

/// Descends w^2 / 2, whose gradient is w, from w = 1.
struct Descent {
  explicit Descent(const Optimizer& optimizer)
      : step(Strategy().function([optimizer, w = w](const Tensors&) -> Tensors {
          optimizer.apply_gradients(gradients(square(w) / 2, {w}));
          return {};
        })) {}

  [[nodiscard]] double next() const {
    step();
    return w.value().item();
  }

  Variable w{"w", Array::scalar(1.F)};
  Function step;
};

TEST(SGD, StepsAgainstTheGradientWithMomentum) {
  const Descent plain(SGD({.learning_rate = 0.25}));
  EXPECT_EQ(plain.next(), 0.75);
  EXPECT_EQ(plain.next(), 0.75 * 0.75);
  const Descent heavy(SGD({.learning_rate = 0.25, .momentum = 0.5}));
  EXPECT_EQ(heavy.next(), 0.75);
  EXPECT_EQ(heavy.next(), 0.75 - 0.5 * 0.25 - 0.25 * 0.75);
}

TEST(Adam, FollowsKerassFormula) {
  // An epsilon this large tells Keras's formula from PyTorch's.
  for (const AdamOptions& options :
       {AdamOptions{.learning_rate = 0.1}, AdamOptions{0.1, 0.5, 0.8, 0.3}}) {
    const Descent descent((Adam(options)));
    double w = 1;
    double m = 0;
    double v = 0;
    for (int t = 1; t <= 5; ++t) {
      m = options.beta_1 * m + (1 - options.beta_1) * w;
      v = options.beta_2 * v + (1 - options.beta_2) * w * w;
      w -= 0.1 * std::sqrt(1 - std::pow(options.beta_2, t)) / (1 - std::pow(options.beta_1, t)) *
           m / (std::sqrt(v) + options.epsilon);
      EXPECT_NEAR(descent.next(), w, 1e-6) << "step " << t;
    }
  }
}

TEST(Nadam, FollowsKerassFormulaLongAfterItsMomentumHasSettled) {
  // With so slow a decay, the product of the momenta still counts after 600 steps.
  const double beta = 0.999;
  const Descent descent(Nadam({.beta_1 = beta}));
  const auto momentum = [&](int t) { return beta * (1 - 0.5 * std::pow(0.96, t)); };
  double w = 1;
  double m = 0;
  double v = 0;
  double product = 1;
  for (int t = 1; t <= 600; ++t) {
    product *= momentum(t);
    m += (w - m) * (1 - beta);
    v += (w * w - v) * 0.001;
    const double ahead = momentum(t + 1) * m / (1 - product * momentum(t + 1)) +
                         (1 - momentum(t)) * w / (1 - product);
    w -= 1e-3 * ahead / (std::sqrt(v / (1 - std::pow(0.999, t))) + 1e-7);
    ASSERT_NEAR(descent.next(), w, 1e-5) << "step " << t;
  }
}

TEST(Optimizer, StartsALateVariablesAverageFromItsValueAndSwapsBothWays) {
  const SGD optimizer({.learning_rate = 0.5, .ema_momentum = 0.75});
  const Descent early(optimizer);
  const Descent late(optimizer);
  EXPECT_EQ(early.next(), 0.5);
  EXPECT_EQ(late.next(), 0.5);
  optimizer.swap_averages();
  EXPECT_EQ(late.w.value().item(), 0.75 * 1 + 0.25 * 0.5);
  optimizer.swap_averages();
  EXPECT_EQ(late.next(), 0.25);
}

TEST(Optimizer, TakesANewRateTimesItsScheduleWithoutTracingAgain) {
  const SGD optimizer({.learning_rate = 1, .schedule = warmup(4)});
  const Descent descent(optimizer);
  EXPECT_EQ(descent.next(), 0.75);
  optimizer.set_learning_rate(0.25);
  EXPECT_EQ(descent.next(), 0.75 * (1 - 0.25 * 0.5));
  EXPECT_EQ(optimizer.steps(), 2);
  EXPECT_EQ(descent.step.traces(), 1);
}

TEST(Optimizer, ShowsTheRightFormWhenUsedOutsideAStep) {
  const SGD sgd;
  EXPECT_TRUE(fails_with([&] { sgd.apply_gradients({}); }, {this_line(), "strategy.function("}));
  EXPECT_TRUE(fails_with([] { Adam({.learning_rate = -1}); }, {this_line(), "learning rate"}));
}

TEST(Schedules, WarmUpInALineAndFallAlongHalfACosine) {
  const Array steps = floats({7}, {0, 1, 2, 4, 5, 8, 99});
  EXPECT_EQ(eval(warmup(4), steps), floats({7}, {0.25, 0.5, 0.75, 1, 1, 1, 1}));
  EXPECT_TRUE(near(eval(cosine_decay(8, {.warmup_steps = 2, .final_factor = 0.2}), steps),
                   floats({7}, {0.5, 1, 1, 0.8, 0.6, 0.2, 0.2}), 1e-6));
  EXPECT_TRUE(near(eval(cosine_decay(1), steps), floats({7}, {1, 0, 0, 0, 0, 0, 0}), 1e-6));
}

TEST(Schedules, ByNameSpanTheRun) {
  const Named<std::vector<double>> expected = {{"Constant", {1, 1, 1}},
                                               {"CosineDecay", {0.1, 0.5, 0}},
                                               {"ExponentialDecay", {0.1, 0.1259, 0.0158}},
                                               {"PiecewiseConstantDecay", {1, 0.1, 0.01}},
                                               {"ONE_CYCLE", {0.04, 0.7169, 0}}};
  for (const auto& [name, factors] : expected) {
    EXPECT_TRUE(near(eval(schedule_named(name, 100), floats({3}, {0, 55, 100})),
                     floats({3}, factors), 1e-4))
        << name;
  }
}

TEST(Schedules, RefuseSenselessSettings) {
  EXPECT_TRUE(fails_with([] { step_decay({-1}); }, {this_line(), "milestone"}));
  EXPECT_TRUE(fails_with([] { exponential_decay(0, 0.5); }, {this_line(), "period"}));
  EXPECT_TRUE(fails_with([] { one_cycle(9, {.rise = 1}); }, {this_line(), "rises"}));
  EXPECT_TRUE(fails_with([] { warmup(-1); }, {this_line(), "-1 steps"}));
  EXPECT_TRUE(fails_with([] { cosine_decay(5, {.warmup_steps = 5}); }, {this_line(), "none"}));
  EXPECT_TRUE(fails_with([] { cosine_decay(5, {.final_factor = -1}); }, {this_line(), "factor"}));
}

}  // namespace
}  // namespace lockstep::test
