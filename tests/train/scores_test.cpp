#include "lockstep/lockstep.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

const Array x = uniform({20, 3}, 0);
const Array y = uniform({20, 1}, 1, 0, 2).cast(i32);

Model compiled() {
  const Model model = Sequential(input("x", {3}), {Dense(1)});
  model.compile({.loss = BinaryCrossEntropy(), .metrics = {ExactAUC(), R2Score()}});
  return model;
}

TEST(Monitors, AWrongNameFailsBeforeTheFirstStep) {
  const TempDir dir;
  int steps = 0;
  const Callback count{.after_step = [&](FitProgress&) { ++steps; }};
  for (const Callback& watcher :
       {EarlyStopping({.monitor = "val_acu"}), BestModel(dir / "best", "val_acu"),
        ReduceLROnPlateau({.monitor = "val_acu"})}) {
    const FitOptions options{.validation = {x, y},
                             .callbacks = {count, CSVLogger(dir / "log.csv"), watcher},
                             .verbose = false};
    EXPECT_TRUE(fails_with([&] { compiled().fit(x, y, options); }, {"\"val_acu\"", "\"val_auc\""}));
  }
  EXPECT_EQ(steps, 0);
}

TEST(Monitors, MayWatchAScoreThatAnEarlierCallbackAdds) {
  const Callback add{.after_epoch = [](FitProgress& progress) { progress.scores.set("own", 1); }};
  const FitOptions options{.epochs = 9,
                           .callbacks = {add, EarlyStopping({.monitor = "own", .patience = 2})},
                           .verbose = false};
  EXPECT_EQ(compiled().fit(x, y, options).size(), 3);
}

TEST(HostMetrics, ComeBackFromACheckpointInTheMiddleOfAnEpoch) {
  const TempDir dir;
  FitOptions options{.batch_size = 4, .verbose = false};
  const History unbroken = compiled().fit(x, y, options);
  int asked = 0;
  options.checkpoints.folder = dir / "checkpoints";
  options.callbacks = {{.should_suspend = [&] { return ++asked == 2; }}};
  ASSERT_THROW(compiled().fit(x, y, options), Suspended);
  EXPECT_EQ(compiled().fit(x, y, options), unbroken);
}

TEST(BinnedAuc, WarnsWhereItsThresholdsCannotOrderTheScores) {
  std::string log;
  const LogSink before = set_log_sink([&](const LogMessage& message) { log += message.text; });
  const Symbol logit = input("x", {1});
  const Model model(logit, Activation("linear")(logit));
  model.compile({.loss = BinaryCrossEntropy(), .metrics = {AUC(), ExactAUC("exact")}});
  const Scores scores = model.evaluate(Array({2, 1}, {-9.F, -7.F}), Array({2}, {0, 1}));
  set_log_sink(before);
  EXPECT_EQ(scores["exact"], 1);
  EXPECT_NE(log.find("ls::ExactAUC"), std::string::npos);
}

}  // namespace
}  // namespace lockstep::test
