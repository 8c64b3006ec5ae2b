// Scans and folds whose trials really train.
#include <fstream>
#include <latch>

#include "lockstep/interrupt.hpp"
#include "strategy/compile.hpp"
#include "strategy/state.hpp"
#include "support/errors.hpp"
#include "support/weights.hpp"
#include "tune/scanning.hpp"

namespace lockstep::test {
namespace {

Scores train(const Trial& trial, const std::vector<Callback>& callbacks = {},
             const FitCheckpoints& checkpoints = {}) {
  const Model model = small_network(trial.integer("width"), trial.real("lr"));
  return model
      .fit(halves(), {.epochs = trial.epochs(4),
                      .batch_size = 8,
                      .validation = halves(),
                      .callbacks = callbacks,
                      .verbose = false,
                      .checkpoints = checkpoints})
      .back();
}

Scores train_plainly(const Trial& trial) { return train(trial); }

const tune::Space two_by_two = {{"width", {3, 5}}, {"lr", {0.01, 0.1}}};

TEST_F(Scan, ProgramsAreCompiledOnceThoughEachTrialHasANewStrategy) {
  std::vector<std::int64_t> compiled;
  scan({{"width", {7}}, {"lr", {0.1, 0.2, 0.3}}}, [&](const Trial& trial) {
    const Scope scope = Strategy("cpu:8").scope();
    const Scores scores = train(trial);
    compiled.push_back(compilations());
    return scores;
  });
  EXPECT_EQ(compiled, std::vector(3, compiled[0]));
}

TEST_F(Scan, TrialsRunSideBySideEachOnItsThreadsAndItsOwnStrategy) {
  const Scope scope = Strategy("cpu:3").scope();
  std::latch both_are_running(2);
  const auto trial = [&](const Trial& trial) {
    if (trial.number() <= 2) both_are_running.arrive_and_wait();
    EXPECT_EQ(state_of(Strategy()).traits.description, "the CPU engine, on 5 threads");
    EXPECT_EQ(strategy_in_scope()->replicas(), 3);
    EXPECT_NE(&state_of(*strategy_in_scope()), &state_of(scope.strategy()));
    return train(trial);
  };
  scan(two_by_two, trial, {.parallel = 2, .threads = 5});
  EXPECT_EQ(column("threads"), Words(4, "5"));
  const std::string table = read_text(folder / "trials.csv");
  scan(two_by_two, train_plainly, {.threads = 5, .overwrite = true});
  EXPECT_EQ(read_text(folder / "trials.csv"), table);
}

TEST_F(Scan, UnderHalvingATrialGoesOnFromItsCheckpointAndEndsAsAnUnbrokenOne) {
  const tune::Results grid = scan(two_by_two, train_plainly);
  int epochs = 0;
  const Callback counter{.after_epoch = [&](FitProgress&) { ++epochs; }};
  const tune::Results halved =
      scan(two_by_two, [&](const Trial& t) { return train(t, {counter}, t.checkpoints()); },
           {.halving = 2, .overwrite = true});
  EXPECT_EQ(epochs, 4 * 2 + 2 * 2);
  const tune::Outcome& best = halved.best();
  EXPECT_EQ(best.scores,
            std::ranges::find(grid.trials, best.number, &tune::Outcome::number)->scores);
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    EXPECT_NE(entry.path().filename(), "checkpoints");
  }
}

TEST_F(Scan, TheFoldsOfATrialNeverResumeFromEachOthersCheckpoints) {
  const auto scores_with = [&](bool has_checkpoints) {
    const auto trial = [&](const Trial& trial) {
      const auto train_fold = [&](const data::Split& split, int /*fold*/) {
        Model model = small_network();
        model.fit(split.train,
                  {.epochs = trial.epochs(4),
                   .verbose = false,
                   .checkpoints = has_checkpoints ? trial.checkpoints() : FitCheckpoints()});
        return model;
      };
      return tune::cross_validate(data::arrays(halves()), train_fold, {.folds = 2}).scores;
    };
    return scan({{"x", {1, 2}}}, trial, {.halving = 2, .overwrite = true}).best().scores;
  };
  EXPECT_EQ(scores_with(true), scores_with(false));
}

TEST_F(Scan, ASuspendedTrialEndsTheScanUnrecordedAndGoesOnAtARestart) {
  scan(two_by_two, train_plainly);
  const std::string unbroken = read_text(folder / "trials.csv");
  fs::remove_all(folder);
  int steps = 0;
  const Callback alarm{.after_step = [&](FitProgress&) { ++steps; },
                       .should_suspend = [&] { return steps == 17; }};
  const auto trial = [&](const Trial& t) { return train(t, {alarm}, t.checkpoints()); };
  EXPECT_THROW(scan(two_by_two, trial), Suspended);
  EXPECT_EQ(column("trial"), Words{"1"});
  scan(two_by_two, trial);
  EXPECT_EQ(steps, 4 * 4 * 3);
  EXPECT_EQ(read_text(folder / "trials.csv"), unbroken);
}

TEST_F(Scan, AnInterruptEndsTheScanAndIsNotRecordedAsAFailedTrial) {
  int steps = 0;
  const Callback count{.after_step = [&](FitProgress&) { ++steps; }};
  const InterruptScope scope([&] { return steps == 17; });
  const auto trial = [&](const Trial& t) { return train(t, {count}, t.checkpoints()); };
  EXPECT_EQ(error_from([&] { scan(two_by_two, trial); }).kind(), ErrorKind::interrupted);
  EXPECT_EQ(column("trial"), Words{"1"});
}

TEST_F(Scan, MemoryAfter500TrialsIsWithinATenthOfThatAfter50) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer holds on to what has been freed";
#endif
  std::vector<double> pages;
  // Ten widths and two programs for each, as in a real grid.
  scan({{"lr", tune::steps(0.01, 0.06, 50)}, {"width", tune::steps(1, 11, 10)}},
       [&](const Trial& trial) {
         const Scope scope = Strategy("cpu:8").scope();
         const Scores scores = small_network(trial.integer("width"), trial.real("lr"))
                                   .fit(halves(), {.validation = halves(), .verbose = false})
                                   .back();
         double all = 0;
         std::ifstream("/proc/self/statm") >> all >> pages.emplace_back();
         return scores;
       });
  ASSERT_EQ(pages.size(), 500);
  RecordProperty("pages", testing::PrintToString(std::pair(pages[49], pages[499])));
  EXPECT_LT(pages[499], 1.1 * pages[49]);
}

/// Predicts, for any example, the sum of the numbers that it was trained on.
Model summing_model(const data::Split& split, int /*fold*/) {
  const Array seen = split.train.column("x");
  double total = 0;
  for (const float x : seen.values()) total += x;
  Sequential model(input("x", {1}), {Rescaling(0, {.offset = total})});
  model.compile({.loss = MeanAbsoluteError()});
  return model;
}

TEST(CrossValidation, PredictsEachExampleInOrderByTheOneModelThatNeverSawIt) {
  const std::vector<double> powers = {1, 2, 4, 8, 16, 32, 64};
  const Array x = floats({7, 1}, powers);
  const data::Dataset all = data::arrays({{"x", x}, {"label", Array(f32, {7, 1})}});
  const tune::CrossValidation result =
      tune::cross_validate(all.take(3).concatenate(all.skip(3)), summing_model,
                           {.folds = 3, .predict = {.keep = {"x"}}});
  EXPECT_EQ(result.predictions["x"], x);
  std::vector<double> trained_on(3, 127);
  const auto fold_of = [&](int row) { return result.predictions["fold"].values<int>()[row] - 1; };
  for (int row = 0; row < 7; ++row) trained_on.at(fold_of(row)) -= powers[row];
  for (int row = 0; row < 7; ++row) {
    EXPECT_EQ(result.predictions["output"].at(row), trained_on[fold_of(row)]);
  }
  for (int fold = 0; fold < 3; ++fold) EXPECT_EQ(result.folds[fold]["val_loss"], trained_on[fold]);
  EXPECT_DOUBLE_EQ(result.scores["val_loss"], 127 * 2 / 3.0);
}

TEST(CrossValidation, LeavesOutExamplesThatTurnOutBadWhenTheyArePrepared) {
  const auto get = [](std::int64_t i) -> Arrays {
    return {{"x", floats({1}, {static_cast<double>(i)})}, {"label", floats({1}, {0})}};
  };
  const auto prepare = [](Arrays example) {
    if (example["x"].item() == 2) throw Error("unreadable");
    return example;
  };
  const tune::CrossValidation result =
      tune::cross_validate(data::from_function(6, get, {.skip_bad_records = true}), summing_model,
                           {.folds = 2, .prepare = prepare, .predict = {.keep = {"x"}}});
  EXPECT_EQ(result.predictions["x"], floats({5, 1}, {0, 1, 3, 4, 5}));
}

}  // namespace
}  // namespace lockstep::test
