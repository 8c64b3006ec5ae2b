#include <cmath>
#include <csignal>

#include "lockstep/logging.hpp"
#include "support/strategies.hpp"
#include "support/training.hpp"
#include "train/monitor.hpp"

namespace lockstep::test {
namespace {

/// Each epoch is one step that adds 1 to the only weight, and is scored as the test says.
class Callbacks : public ::testing::Test {
 protected:
  History fit(const std::vector<double>& scores, std::vector<Callback> callbacks) {
    weight.set_value(Array(f32, {1, 1}));
    model.compile(
        {.optimizer = optimizer, .loss = [](const Tensor& y, const Tensor&) { return -y; }});
    const Callback score{.after_epoch = [&](FitProgress& at) {
      at.scores.set("val_loss", scores[at.epoch]);
      rates.push_back(at.learning_rate);
    }};
    callbacks.insert(callbacks.begin(), score);
    const Array one({1, 1}, {1.F});
    return model.fit(
        one, one,
        {.epochs = static_cast<int>(scores.size()), .callbacks = callbacks, .verbose = false});
  }

  const Model model = Sequential(input("x", {1}), {Dense(1, {.use_bias = false})});
  const Variable weight = model.weights()["dense/kernel"];
  SGD optimizer{{.learning_rate = 1}};
  std::vector<double> rates;
  const TempDir folder;
};

TEST_F(Callbacks, EarlyStoppingWaitsOutItsPatienceAndCanEndWithTheBestWeights) {
  const Callback stop = EarlyStopping({.patience = 2, .restore_best_weights = true});
  for (const char* use : {"first use", "used again"}) {
    EXPECT_EQ(fit({5, 6, 4, 4, NAN, 1}, {stop}).size(), 5) << use;
    EXPECT_EQ(weight.value().item(), 3) << use;
  }
  const Monitor rising("val_loss", Monitor::Better::higher, 0.5);
  EXPECT_EQ(fit({1, 2, 2.4, 9}, {EarlyStopping({rising, 1})}).size(), 3);
}

TEST(Monitor, ALossThatServesAsAMetricIsBetterLower) {
  for (const char* name : {"mae", "MSE", "MeanAbsoluteError", "binary_crossentropy"}) {
    EXPECT_TRUE(wants_lower("val_" + Metric(name).name())) << name;
  }
  for (const char* name : {"accuracy", "AUC", "macro_f1", "recall"}) {
    EXPECT_FALSE(wants_lower("val_" + Metric(name).name())) << name;
  }
}

TEST_F(Callbacks, BestModelKeepsTheBestEpochOnDisk) {
  fit({5, 3, 4}, {BestModel(folder / "best")});
  EXPECT_EQ(values_of(load(folder / "best"))["dense/kernel"].item(), 2);
}

TEST_F(Callbacks, ReduceOnPlateauCutsTheRateAfterEachSpellWithoutGain) {
  fit({5, 5, 5, 4, 4, 4, 4, 4, 4},
      {ReduceLROnPlateau({.patience = 2, .factor = 0.5, .min_learning_rate = 0.1875})});
  EXPECT_EQ(rates, (std::vector<double>{1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.1875}));
}

TEST_F(Callbacks, AScheduleSetsEachEpochsRateAndTheLogHoldsIt) {
  optimizer = SGD({.learning_rate = 1, .schedule = warmup(2)});
  const auto schedule =
      LearningRateScheduler([](int epoch, double rate) { return rate * (epoch + 2); });
  fit({7, 0.5}, {schedule, CSVLogger(folder / "log.csv")});
  const auto rows = read_csv(folder / "log.csv");
  using Row = std::vector<std::string>;
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0],
            (Row{"epoch", "loss", "val_loss", "learning_rate", "seconds", "input_seconds"}));
  EXPECT_EQ(Row(rows[2].begin(), rows[2].begin() + 4), (Row{"2", "-1", "0.5", "6"}));
  EXPECT_EQ(weight.value().item(), 0.5 * 2 + 2 * 3);
}

TEST_F(Callbacks, StopOnNaNEndsAtTheFirstScoreThatIsNotFinite) {
  EXPECT_EQ(fit({1, INFINITY, 1}, {TerminateOnNaN()}).size(), 2);
}

TEST_F(Callbacks, WithoutCheckpointsATimeLimitOrASignalJustStops) {
  EXPECT_EQ(fit({1, 1, 1}, {TimeLimit(std::chrono::seconds(0))}).size(), 1);
  EXPECT_EQ(fit({1, 1, 1}, {TimeLimit(std::chrono::hours(1))}).size(), 3);
  const Callback send{.after_epoch = [](FitProgress&) { std::raise(SIGTERM); }};
  EXPECT_EQ(fit({1, 1, 1}, {SuspendOnSignal(), send}).size(), 2);
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), SIG_DFL) << "the handler outlived its callback";
}

TEST_F(Callbacks, WatchingAScoreThatIsNotThereListsThoseThatAre) {
  EXPECT_TRUE(fails_with([&] { fit({1}, {EarlyStopping({.monitor = "val_acc"})}); },
                         {"\"val_acc\"", "\"val_loss\""}));
}

TEST(Memory, AStepTooLargeForTheMachineIsRefusedWithABatchSizeThatFits) {
  // Each example's activations take a third of a gigabyte.
  const Model model =
      Sequential(input("x", {256, 256, 1}), {Conv2D(512, 1), BatchNorm(), GlobalAveragePool2D()});
  model.compile({.loss = CrossEntropy()});
  int decoded = 0;
  const data::Dataset endless =
      data::from_function(1 << 20, [&](std::int64_t) {
        ++decoded;
        return Arrays{{"x", Array(f32, {256, 256, 1})}, {"label", Array::scalar(0)}};
      }).prefetch({.batches = 0});
  std::string message;
  try {
    model.fit(endless, {.batch_size = 1 << 20, .verbose = false});
  } catch (const Error& error) {
    message = error.what();
  }
  EXPECT_LT(decoded, 3);
  const std::string advice = "a batch of at most ";
  ASSERT_NE(message.find(advice), std::string::npos) << message;
  const std::int64_t batch = std::stoll(message.substr(message.find(advice) + advice.size()));
  EXPECT_TRUE(model.check(endless, Strategy(), {.batch_size = batch}).fits()) << message;
  EXPECT_FALSE(model.check(endless, Strategy(), {.batch_size = 2 * batch + 2}).fits()) << message;
}

TEST(CrashReportDeathTest, AFatalSignalNamesThePhaseAndTheStep) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto crash = [] {
    report_fatal_signals();
    const Model model = smooth_model();
    model.compile(sgd_options());
    const Callback abort{.after_step = [](FitProgress& at) {
      if (at.epoch == 1 && at.step == 3) std::abort();
    }};
    model.fit(augmented_pictures(40, 10), {.epochs = 2, .callbacks = {abort}, .verbose = false});
  };
  EXPECT_EXIT(crash(), ::testing::KilledBySignal(SIGABRT),
              "SIGABRT while running a callback, at step 3 of epoch 2");
}

TEST(Profile, CountsEachLayersArithmeticAndBytesOverAllRuns) {
  const Strategy strategy("cpu", {.profile = true});
  const Dense dense(7, {.use_bias = false, .name = "wide"});
  const Function step =
      strategy.function([&](const Tensors& in) -> Tensors { return {{"y", dense(in["x"])}}; });
  for (int i = 0; i < 2; ++i) step({{"x", Array(f32, {3, 5})}});
  const std::vector<ProfileRow> rows = strategy.profile();
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].layer + " " + rows[0].op, "wide matmul");
  EXPECT_EQ(rows[0].flops, 2 * (2 * 3 * 5 * 7));
  EXPECT_EQ(rows[0].bytes, 2 * 4 * (3 * 5 + 5 * 7 + 3 * 7));
}

LOCKSTEP_ON_EACH_STRATEGY(Summaries, "cpu", "cpu:3", "xla-cpu:8");

TEST_P(Summaries, FromInsideAStepAreTheWholeBatchsAndKeptAsOftenAsAsked) {
  const TempDir folder;
  const Function step = strategy.function([](const Tensors& in) -> Tensors {
    summary::scalar("total", sum(cast(in["x"], f32)));
    summary::histogram("spread", in["x"]);
    summary::image("seen", in["x"], 2);
    return {};
  });
  const Array x({5, 1, 1, 1}, std::vector<std::uint8_t>{1, 2, 3, 4, 5});
  step({{"x", x}});
  const summary::Writer writer(folder.path(), {.every = 2});
  for (int i = 0; i < 5; ++i) step({{"x", x}});
  strategy.wait();
  EXPECT_EQ(writer.step(), 5);

  const std::string events = read_text(*std::filesystem::directory_iterator(folder.path()));
  const auto count = [&](const std::string& part) {
    int found = 0;
    for (auto at = events.find(part); at != std::string::npos; at = events.find(part, at + 1))
      ++found;
    return found;
  };
  // Field 2 as a float, and field 3 as a double: a total of 15, over 5 values.
  EXPECT_EQ(count(std::string("total\x15\0\0\x70\x41", 10)), 2);
  EXPECT_EQ(count(std::string("\x19\0\0\0\0\0\0\x14\x40", 9)), 2);
  EXPECT_EQ(count(image::encode_png(x.row(1))), 2);
  EXPECT_EQ(count("seen/2"), 0);
}

}  // namespace
}  // namespace lockstep::test
