#include <fmt/core.h>

#include <cmath>
#include <csignal>

#include "lockstep/lockstep.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;
using recipes::Options;
using Words = std::vector<std::string>;

/// `table` has 12 rows, whose kind follows from the column "share".
class Recipe : public testing::Test {
 protected:
  Recipe() {
    std::string text = "id,noise,share,kind\n";
    for (int i = 0; i < 12; ++i) {
      text += fmt::format("r{},{},{},{}\n", i, i % 3, i % 2, i % 2 == 0 ? "low" : "high");
    }
    write_text(table, text);
  }

  /// Quietly, and into `out` unless the options name another folder.
  [[nodiscard]] recipes::Run train(Options options) const {
    options.out = options.out.value_or(out);
    options.verbose = false;
    return recipes::train(table, options);
  }

  TempDir dir;
  std::string table = dir / "table.csv";
  std::string out = dir / "run";
};

TEST_F(Recipe, SettlingFillsWhatAppliesAndSettledOptionsAreTheSameRun) {
  const Options settled = recipes::settle(table, {.epochs = 2, .optimizer = "SGD"});
  EXPECT_EQ(settled.model, "mlp");
  EXPECT_EQ(settled.columns, (Words{"noise", "share"}));
  EXPECT_EQ(settled.epochs, 2);
  EXPECT_EQ(settled.optimizer, "sgd");
  EXPECT_EQ(settled.lr, 0.03);
  EXPECT_FALSE(settled.pool || settled.size || settled.weights);
  const recipes::Run first = train({.epochs = 2, .optimizer = "sgd"});
  EXPECT_EQ(train(settled).scores(), first.scores());
}

TEST_F(Recipe, DelfHasItsOwnDefaultsAndEachGivesWayToAnOption) {
  for (const char* name : {"photos/a/1.png", "photos/b/1.png"}) {
    write_text(dir / name, image::encode_png(Array(u8, {330, 330, 3})));
  }
  const Options delf = recipes::settle(dir / "photos", {.model = "delf"});
  EXPECT_EQ(delf.size, Extent(321));
  EXPECT_EQ(delf.augment, (Words{"resized-crop", "color"}));
  EXPECT_EQ((Words{*delf.backbone, *delf.pool, *delf.head, *delf.loss}),
            (Words{"resnet50", "gem", "cosine", "arcface"}));
  EXPECT_EQ(delf.lr, 3e-4);
  const Options plain =
      recipes::settle(dir / "photos", {.model = "delf", .pool = "avg", .head = "dense"});
  EXPECT_EQ(plain.pool, "avg");
  EXPECT_EQ(plain.loss, "cross_entropy");
}

TEST_F(Recipe, AnUnknownNameFromAProgramIsAnErrorAtItsLineAndMakesNoRun) {
  const Options options{.out = out, .optimizer = "adamax"};
  EXPECT_TRUE(
      fails_with([&] { recipes::train(table, options); }, {this_line(), ".optimizer", "nadam"}));
  EXPECT_FALSE(fs::exists(out));
}

TEST_F(Recipe, AnOpenedRunHasItsOptionsAndScoresWithoutItsHistory) {
  const Scores scores =
      train({.val_split = 0.5, .hidden = {5, 3}, .epochs = 2, .seed = UINT64_MAX}).scores();
  fs::remove(out + "/history.csv");
  const recipes::Run run(out);
  EXPECT_TRUE(scores.contains("val_loss"));
  EXPECT_EQ(run.scores(), scores);
  EXPECT_EQ(run.options().hidden, (std::vector<std::int64_t>{5, 3}));
  EXPECT_EQ(run.options().seed, UINT64_MAX);
  EXPECT_NE(run.report().find("on 6 validation rows"), std::string::npos);
}

TEST_F(Recipe, LoadRecoversARunsLossAndColumns) {
  const recipes::Predictions predicted =
      train({.columns = {"share", "noise"}, .epochs = 1, .loss = "focal"}).predict(table);
  double focal = 0;
  for (int i = 0; i < 12; ++i) {
    // The classes are "high" and "low".
    const double chance = predicted.probabilities["label"].row(i).at(i % 2 == 0 ? 1 : 0);
    focal -= 0.25 * std::pow(1 - chance, 2) * std::log(chance) / 12;
  }
  const Model model = load(out);
  ASSERT_EQ(model.columns(), (Words{"share", "noise"}));
  const data::TableSet rows = data::table(table, {.columns = model.columns()});
  EXPECT_NEAR(model.evaluate(rows.dataset)["loss"], focal, 1e-6);
}

TEST_F(Recipe, AProgramsOwnMetadataIsNoRunAndItsColumnsAreFoundByName) {
  const Sequential model(input("features", {2}), {Dense(2, {.use_bias = false})});
  model.weights()["dense/kernel"].set_value(Array({2, 2}, {0.F, 1.F, 0.F, 0.F}));
  model.set_columns({"share", "noise"});
  model.metadata().set("data", "my own");
  model.metadata().set("epochs", "many");
  model.save(out);
  const recipes::Run run(out);
  EXPECT_TRUE(run.scores().empty());
  const Array chances = run.predict(table).probabilities["output"];
  EXPECT_NEAR(chances.row(1).at(1), 1 / (1 + std::exp(-1)), 1e-6);
  EXPECT_NEAR(chances.row(2).at(1), 0.5, 1e-6);
  EXPECT_EQ(error_from([&] { (void)train({}); }).kind(), ErrorKind::already_exists);
}

TEST_F(Recipe, ARecordThatIsDamagedOrNewerIsRefusedAndItsFileIsNamed) {
  const Model model = train({.epochs = 1}).model();
  for (const auto& [text, part] :
       Named<std::string>{{"{", "damaged"}, {R"({"version":2})", "newer"}}) {
    model.metadata().set("lockstep.run", text);
    model.save(out, {.overwrite = true});
    EXPECT_TRUE(fails_with([&] { recipes::Run{out}; }, {"config.json", part}));
  }
}

TEST_F(Recipe, SuspendedAtEachStepThroughItsFoldsItEndsAsAnUnbrokenRun) {
  Options options{.folds = 2, .batch = 4, .epochs = 1};
  int steps_allowed = 0;
  options.should_suspend = [&] { return --steps_allowed < 0; };
  std::optional<recipes::Run> run;
  int suspensions = 0;
  for (; !run; ++suspensions) {
    steps_allowed = suspensions % 5;
    try {
      run = train(options);
    } catch (const Suspended&) {
      ASSERT_LT(suspensions, 50);
    }
  }
  EXPECT_GE(suspensions, 5);
  const recipes::Run unbroken =
      train({.out = dir / "unbroken", .folds = 2, .batch = 4, .epochs = 1});
  EXPECT_EQ(run->scores(), unbroken.scores());
  EXPECT_TRUE(read_text(out + "/weights.safetensors") ==
              read_text(dir / "unbroken/weights.safetensors"));
}

TEST_F(Recipe, SpeaksThroughTheSinkAloneAndLeavesSignalsToItsHost) {
  std::string log;
  bool has_handler = false;
  const auto look = [&] {
    struct sigaction action{};
    sigaction(SIGTERM, nullptr, &action);
    has_handler = has_handler || action.sa_handler != SIG_DFL;
    return false;
  };
  const LogSink before = set_log_sink([&](const LogMessage& message) { log += message.text; });
  testing::internal::CaptureStderr();
  testing::internal::CaptureStdout();
  recipes::train(table, {.out = out, .epochs = 1, .should_suspend = look});
  EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
  set_log_sink(before);
  EXPECT_NE(log.find("with .model = mlp"), std::string::npos) << log;
  EXPECT_FALSE(has_handler);
}

TEST_F(Recipe, RunsOnTheStrategyInScopeUnlessAnOptionNamesOne) {
  const Scope scope = Strategy("cpu:3").scope();
  EXPECT_EQ(train({.epochs = 1}).model().strategy().replicas(), 3);
  EXPECT_EQ(train({.epochs = 1, .running = {.strategy = "cpu:2"}}).model().strategy().replicas(),
            2);
}

TEST_F(Recipe, AScanTakesTypedRangesAndItsBestIsARun) {
  const tune::Results results =
      recipes::scan(table, {{"lr", {1e-9, 0.1}}, {"hidden", {"4+3"}}},
                    {.out = out, .epochs = 10, .verbose = false}, {.metric = "val_loss"});
  const recipes::Run best(out + "/best");
  EXPECT_EQ(best.options().lr, 0.1);
  EXPECT_EQ(best.options().hidden, (std::vector<std::int64_t>{4, 3}));
  EXPECT_EQ(best.scores()["val_loss"], results.best().scores["val_loss"]);
}

}  // namespace
}  // namespace lockstep::test
