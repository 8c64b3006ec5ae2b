// What release 0.2 stores and 0.1 did not, as its own binary wrote it with the commands below. Each
// unfinished run was killed, and the predictions are those of the same command's finished run.
#include "cli/old_runs.hpp"
#include "support/pretrained.hpp"

namespace lockstep::test {
namespace {

class Release02 : public OldRuns {
 protected:
  Release02() : OldRuns("release-0.2") {
    const Words colours = {"red", "green", "blue"};
    std::string text = "id,x,colour,grade,kind,tags\n";
    for (int i = 0; i < 24; ++i) {
      // Row 2 has the wrong kind, and row 7 a gap.
      text += fmt::format("r{},{},{},{},{},{}\n", i, i == 7 ? "" : std::to_string(i),
                          colours[i % 3], i / 6, i >= 12 || i == 2 ? 1 : 0,
                          (i >= 12 ? "late|" : "early|") + colours[i % 3]);
    }
    write_text(table, text);
    write_text(dir / "kinds.txt", "low\nhigh\n");
  }

  [[nodiscard]] Words on_table(const std::string& command, Words options) const {
    options.insert(options.begin(),
                   {command, table, "--out", run, "--columns", "x,colour", "--hidden", "3",
                    "--epochs", "6", "--batch", "6", "--checkpoint-every", "1"});
    return options;
  }

  [[nodiscard]] Named<Words> trainings() const {
    return {
        {"grades",
         on_table("train", {"--task", "regress", "--label", "grade", "--metric", "quadratic_kappa",
                            "--val-split", "0.25", "--lr", "0.05", "--ema", "0.5", "--exact"})},
        {"tags", on_table("train", {"--task", "multi-label", "--label", "tags", "--metric", "auc",
                                    "--val-split", "0.5", "--lr", "0.05", "--keep-best"})},
        {"folds", on_table("train", {"--label", "kind", "--class-names", at("kinds.txt"), "--folds",
                                     "2", "--final-model=false", "--lr", "0.2"})}};
  }

  [[nodiscard]] Words scanning() const {
    return on_table("scan", {"--label", "kind", "--val", table, "--try", "lr=0.001,0.1"});
  }

  /// The weights are a formula's, since a run knows its backbone by their bits.
  [[nodiscard]] Words behind_a_frozen_backbone() const {
    const std::string file = write_pretrained(dir / "weights") + "/model.safetensors";
    Arrays weights;
    for (const auto& [name, drawn] : read_safetensors(file)) {
      Array value(f32, drawn.shape());
      std::uint32_t state = 1;
      for (float& element : value.mutable_values()) {
        state = state * 1664525 + 1013904223;
        element = static_cast<float>(state >> 24) / 1024 - 0.125F;
      }
      weights.set(name, value);
    }
    write_safetensors(file, weights);
    return {"train",       records,     "--out",
            run,           "--image",   "img",
            "--raw-shape", "4x4",       "--label",
            "way",         "--size",    "32",
            "--weights",   "./weights", "--checkpoint-every",
            "1",           "--augment", "none",
            "--epochs",    "3",         "--freeze-epochs",
            "3",           "--batch",   "4",
            "--lr",        "0.01"};
  }

  /// In `dir`, and on the instruction set that every processor has, as the exact run began.
  [[nodiscard]] Outcome start(Words words) const {
    words.insert(words.begin(), {"env", "-C", dir.path(), LOCKSTEP_PROGRAM});
    return run_process(words, {.environment = {"LOCKSTEP_MAX_ISA=none"}});
  }

  std::string table = at("table.csv");
};

TEST_F(Release02, AFinishedRunPredictsAsItDidAndIsNotTrainedAgain) {
  for (const auto& [name, words] : trainings()) {
    copy(name);
    expect_predictions(run, table, name + "-predictions.csv");
    EXPECT_TRUE(ends(start(words), 0, {"finished already"})) << name;
  }
}

TEST_F(Release02, AnUnfinishedRunGoesOnToTheSamePredictions) {
  for (const auto& [name, words] : trainings()) {
    copy(name + "-unfinished");
    ASSERT_TRUE(ends(start(words), 0, {"Resuming"})) << name;
    expect_predictions(run, table, name + "-predictions.csv");
  }
}

TEST_F(Release02, TheLibraryFindsARunsOptionsClassesAndSuspectLabels) {
  EXPECT_EQ(recipes::Run(fixtures / "grades").options().metric, Words{"quadratic_kappa"});
  const recipes::Run folds(fixtures / "folds");
  EXPECT_EQ(folds.model().classes(), (Words{"low", "high"}));
  const recipes::SuspectLabel last = folds.suspect_labels().at(4);
  EXPECT_EQ((Words{last.id, last.label, last.suggestion}), (Words{"r2", "high", "low"}));
}

TEST_F(Release02, KeptFeaturesServeTheHeadsThatBeganOnThem) {
  copy("frozen-unfinished");
  const Outcome resumed = start(behind_a_frozen_backbone());
  ASSERT_TRUE(ends(resumed, 0, {"Resuming"}));
  EXPECT_EQ(resumed.err.find("Running the frozen backbone"), std::string::npos) << resumed;
  expect_predictions(run, records, "frozen-predictions.csv");
}

TEST_F(Release02, AScanGoesOnOnlyWithItsOwnData) {
  copy("scan-unfinished");
  ASSERT_TRUE(ends(start(scanning()), 0, {"Resuming the scan", "Trial 2 has the best"}));
  expect_predictions(run + "/best", table, "scan-predictions.csv");
  std::string changed = read_text(table);
  write_text(table, changed.replace(changed.find("r23,23"), 6, "r23,24"));
  EXPECT_EQ(start(scanning()).status, 1);
}

}  // namespace
}  // namespace lockstep::test
