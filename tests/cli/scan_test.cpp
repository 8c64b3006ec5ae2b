#include <csignal>

#include "cli/cli.hpp"
#include "support/columns.hpp"
#include "support/strategies.hpp"

namespace lockstep::test {
namespace {

class Scanning : public Cli {
 protected:
  [[nodiscard]] Words command(Words options) const {
    options.insert(options.begin(),
                   {LOCKSTEP_PROGRAM, "scan", iris, "--out", out, "--threads", "1"});
    return options;
  }
  [[nodiscard]] Outcome scan(const Words& options) const { return run_process(command(options)); }
  [[nodiscard]] std::string table() const { return read_text(out + "/trials.csv"); }

  [[nodiscard]] Words column(const std::string& name) const {
    return column_of(out + "/trials.csv", name);
  }

  std::string iris = LOCKSTEP_EXAMPLES "/iris.csv";
  std::string out = at("scan");
};

TEST_F(Scanning, ATrialAfterOthersIsTheRunThatTrainMakesInAFreshProcess) {
  const Outcome outcome =
      scan({"--try", "lr=1e-6,0.01", "--try", "hidden=4,16+8", "--epochs", "5", "--parallel", "2"});
  ASSERT_TRUE(ends(outcome, 0, {"Trial 4 has the best val_accuracy"}));
  EXPECT_TRUE(outcome.out.starts_with("trial  lr    hidden  status  loss")) << outcome;
  EXPECT_EQ(column("lr"), (Words{"1e-6", "1e-6", "0.01", "0.01"}));
  EXPECT_EQ(column("status"), Words(4, "done"));
  ASSERT_TRUE(ends(train(iris, {"--lr", "0.01", "--hidden", "16,8", "--epochs", "5", "--val-split",
                                "0.2", "--threads", "1"}),
                   0));
  EXPECT_TRUE(weights() == read_text(out + "/best/weights.safetensors"));
  EXPECT_EQ(column("val_loss")[3], column_of(run + "/history.csv", "val_loss").back());
  EXPECT_TRUE(ends(lockstep({"evaluate", out + "/best", iris}), 0));
}

TEST_F(Scanning, AScanOfVersion1OpensWithItsScoresAndItsBestRun) {
  fs::copy(LOCKSTEP_FIXTURES "/version-1/scan", out, fs::copy_options::recursive);
  const std::string record = read_text(out + "/trials/0001/trial.json");
  ASSERT_TRUE(ends(
      scan({"--try", "lr=0.03,1e30", "--optimizer", "sgd", "--hidden", "3", "--epochs", "3"}), 0));
  EXPECT_EQ(read_text(out + "/trials/0001/trial.json"), record);
  EXPECT_EQ(column("status"), (Words{"done", "failed"}));
  EXPECT_DOUBLE_EQ(std::stod(column("val_accuracy")[0]), 25.0 / 30);
  const Outcome scored = lockstep({"evaluate", out + "/best", iris});
  EXPECT_NEAR(number_after("accuracy", scored.out), 122.0 / 150, 1e-4) << scored;
}

TEST_F(Scanning, KilledAtManyMomentsItEndsWithTheTableOfAnUnbrokenOne) {
  const Words options = {"--try",      "lr=1e30,0.001,0.01", "--try",
                         "hidden=4,8", "--halving",          "--epochs",
                         "3",          "--optimizer",        "sgd"};
  ASSERT_TRUE(ends(scan(options), 0));
  EXPECT_EQ(std::ranges::count(column("status"), "failed"), 2);
  EXPECT_EQ(std::ranges::count(column("epochs_trained"), "4"), 2);  // 1, and then 3
  EXPECT_EQ(column_of(out + "/best/epochs-1/history.csv", "epoch"), Words{"1"});
  const std::string unbroken = table();
  const std::string best = read_text(out + "/best/weights.safetensors");
  fs::remove_all(out);
  Random random(3);
  int kills = 0;
  for (; kills < 200; ++kills) {
    const std::string moment = fmt::format("LOCKSTEP_KILL_AT_RENAME={}", 1 + random.below(7));
    const Outcome outcome =
        run_process(command(options), {.environment = {moment, "LD_PRELOAD=" LOCKSTEP_KILLER,
                                                       "ASAN_OPTIONS=verify_asan_link_order=0"}});
    if (outcome.status == 0) break;
    ASSERT_EQ(outcome.status, 128 + SIGKILL) << outcome;
  }
  EXPECT_GE(kills, 10);
  EXPECT_EQ(table(), unbroken);
  EXPECT_TRUE(read_text(out + "/best/weights.safetensors") == best);
}

TEST_F(Scanning, ATimeLimitEndsWithStatus75AndOnlyTheSameScanGoesOn) {
  const auto with = [&](const std::string& values, Words more) {
    more.insert(more.end(), {"--try", "lr=" + values, "--epochs", "1"});
    return scan(more);
  };
  EXPECT_TRUE(ends(with("0.1,0.2", {"--time-limit", "0.001s"}), 75, {"same command again"}));
  ASSERT_TRUE(ends(with("0.1,0.2", {"--strategy", "cpu:2"}), 0));
  const std::string before = table();
  EXPECT_TRUE(ends(with("0.1,0.3", {}), 1, {"lr = 0.1,0.2", "lr = 0.1,0.3"}));
  EXPECT_TRUE(ends(with("0.1,0.2", {"--batch", "8"}), 1, {"--batch 8"}));
  iris = at("other.csv");
  write_text(iris, read_text(LOCKSTEP_EXAMPLES "/iris.csv") + "1,1,1,1,setosa\n");
  EXPECT_TRUE(ends(with("0.1,0.2", {}), 1, {"DATA"}));
  EXPECT_EQ(table(), before);
  ASSERT_TRUE(ends(with("log-uniform:0.01:0.1", {"--trials", "3", "--overwrite"}), 0));
  EXPECT_EQ(column("trial"), (Words{"1", "2", "3"}));
}

TEST_F(Scanning, MistakesInItsOptionsAreFoundBeforeAnyTrial) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{}, "--try"},
      {{"--try", "lr"}, "OPTION=A,B,C"},
      {{"--try", "lr="}, "empty"},
      {{"--try", "lr=0.1,0.1"}, "twice"},
      {{"--try", "depth=1,2"}, "no option --depth"},
      {{"--try", "out=a,b"}, "cannot be tried"},
      {{"--try", "batch=8,many"}, "batch=many"},
      {{"--try", "batch=steps:20:50"}, "FIRST:END:COUNT"},
      {{"--try", "batch=uniform:8:64", "--trials", "2"}, "whole number"},
      {{"--try", "lr=uniform:0:1"}, "--trials N"},
      {{"--try", "lr=1", "--try", "LR=2"}, "given twice"},
      {{"--try", "lr=1", "--lr", "2"}, "not both"},
      {{"--try", "lr=1", "--metric", "val_acc"}, "val_accuracy"}};
  for (const auto& [options, part] : cases) EXPECT_TRUE(ends(scan(options), 2, {part})) << part;
  iris = at("nowhere.csv");
  EXPECT_TRUE(ends(scan({"--try", "lr=1"}), 1, {iris}));
  EXPECT_FALSE(fs::exists(out));
}

TEST_F(Scanning, FindsAnIrisModelWithACrossValidatedAccuracyOf95Percent) {
  ASSERT_TRUE(ends(
      scan({"--try", "activation=relu,elu", "--try", "lr=0.001,0.03", "--folds", "5", "--halving"}),
      0));
  const auto flowers = read_csv(iris);
  const Words guesses = column_of(out + "/best/out_of_fold.csv", "label");
  ASSERT_EQ(guesses.size(), 150);
  int hits = 0;
  for (std::size_t i = 0; i < guesses.size(); ++i) hits += guesses[i] == flowers[i + 1][4] ? 1 : 0;
  EXPECT_GE(hits / 150.0, 0.95);
  EXPECT_NEAR(std::stod(column_of(out + "/best/folds.csv", "val_accuracy").back()), hits / 150.0,
              1e-9);
}

TEST_F(Scanning, TheIrisExampleGivesTheSameTrialsAndLossesOnEachStrategy) {
  std::vector<std::vector<Words>> tables;
  for (const std::string& strategy : strategy_names({"cpu", "cpu:8", "xla-cpu:8"})) {
    out = at(identifier(strategy));
    ASSERT_TRUE(ends(run_process({LOCKSTEP_IRIS_SCAN, iris, out, strategy}), 0));
    EXPECT_EQ(column("status"), Words(4, "done"));
    tables.push_back({column("activation"), column("optimizer"), column("batch_size"),
                      column("epochs"), column("val_loss")});
    for (std::size_t i = 0; i < 4; ++i) {
      EXPECT_EQ(tables.back()[i], tables[0][i]);
      EXPECT_NEAR(std::stod(tables.back()[4][i]) / std::stod(tables[0][4][i]), 1, 0.01) << strategy;
    }
  }
}

}  // namespace
}  // namespace lockstep::test
