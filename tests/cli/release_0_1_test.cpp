// Runs and scans that release 0.1's own binary wrote, with the commands below. Each unfinished one
// was killed, and its finished twin holds what 0.1 made of the same command.
#include "cli/old_runs.hpp"

namespace lockstep::test {
namespace {

class Release01 : public OldRuns {
 protected:
  Release01() : OldRuns("release-0.1") {}

  [[nodiscard]] Outcome train_table(const std::string& loss = "focal",
                                    const std::string& precision = "f32") const {
    return train(iris, {"--val-split", "0.2", "--hidden", "3", "--loss", loss, "--class-weight",
                        "balanced", "--epochs", "3", "--threads", "1", "--precision", precision});
  }

  [[nodiscard]] Outcome on_records(const std::string& command, Words options) const {
    options.insert(options.begin(),
                   {command,   records, "--out",     run, "--image",   "img",  "--raw-shape", "4x4",
                    "--model", "mlp",   "--hidden",  "2", "--augment", "flip", "--epochs",    "2",
                    "--batch", "4",     "--threads", "1"});
    return lockstep(options);
  }

  [[nodiscard]] Outcome train_folds() const {
    return on_records("train", {"--label", "way,tone", "--folds", "2"});
  }

  [[nodiscard]] Outcome scan(const std::string& size = "4") const {
    return on_records(
        "scan", {"--label", "way", "--size", size, "--val", records, "--skip-bad-records", "--try",
                 "class-weight=none", "--try", "lr=0.001,0.1"});
  }

  std::string iris = LOCKSTEP_EXAMPLES "/iris.csv";
};

TEST_F(Release01, AFinishedRunPredictsAndScoresAsItDid) {
  copy("table");
  write_text(dir / "few.csv",
             "sepal_length,sepal_width,petal_length,petal_width\n"
             "5.1,3.5,1.4,0.2\n6.6,2.9,4.6,1.3\n6.0,3.0,4.8,1.8\n");
  expect_predictions(run, at("few.csv"), "table-predictions.csv");
  const Outcome scored = lockstep({"evaluate", run, iris, "--json"});
  EXPECT_NEAR(number_after("\"loss\": ", scored.out), 0.0775871, 1e-6) << scored;

  const Outcome again = train_table();
  EXPECT_TRUE(ends(again, 0, {"finished already"}));
  EXPECT_EQ(again.out,
            "loss 0.0790\naccuracy 0.6500\nmacro_f1 0.5655\n"
            "val_loss 0.0754\nval_accuracy 0.8333\nval_macro_f1 0.8255\n");
  EXPECT_TRUE(ends(train_table("cross_entropy"), 1, {"--loss focal", "--loss cross_entropy"}));
}

TEST_F(Release01, TheLibraryFindsARunsOptionsLossAndColumns) {
  const recipes::Run old(fixtures / "table");
  EXPECT_EQ(old.options().class_weight, "balanced");
  EXPECT_EQ(old.options().val_split, 0.2);
  const Model model = load(fixtures / "table");
  EXPECT_EQ(model.columns(), (Words{"sepal_length", "sepal_width", "petal_length", "petal_width"}));
  EXPECT_NEAR(model.evaluate(data::table(iris).dataset)["loss"], 0.0775871, 1e-6);
}

TEST_F(Release01, AnUnfinishedRunThatAskedForBf16GoesOnInTheF32ThatItHad) {
  copy("table-unfinished-bf16");
  ASSERT_TRUE(ends(train_table("focal", "bf16"), 0, {"Resuming", "goes on in f32"}));
  expect_weights_of("table");
  EXPECT_EQ(load(run).metadata()["precision"], "f32");
}

TEST_F(Release01, AnUnfinishedRunGoesOnToTheSameWeightsAndOnlyWithItsOwnOptions) {
  copy("table-unfinished");
  EXPECT_TRUE(ends(train_table("cross_entropy"), 1, {"began with --loss focal"}));
  const Outcome resumed = train_table();
  ASSERT_TRUE(ends(resumed, 0, {"Resuming", "of epoch 2"}));
  expect_weights_of("table");
  EXPECT_EQ(train_table().out, resumed.out);
}

TEST_F(Release01, ARunWithFoldsAndTwoHeadsOpensAndGoesOnFromAFoldOrFromItsFinalModel) {
  copy("folds");
  expect_predictions(run, records, "folds-predictions.csv");
  const Outcome finished = train_folds();
  EXPECT_TRUE(ends(finished, 0, {"finished already"}));
  EXPECT_EQ(number_after("val_loss ", finished.out), 1.4170);
  for (const char* fixture : {"folds-in-fold-2", "folds-in-final"}) {
    copy(fixture);
    const Outcome resumed = train_folds();
    ASSERT_TRUE(ends(resumed, 0, {"Resuming"})) << fixture;
    EXPECT_NEAR(number_after("val_loss ", resumed.out), 1.4170, 2 * tolerance);
    expect_weights_of("folds");
    expect_same_table(run + "/folds.csv", "folds/folds.csv");
    expect_same_table(run + "/out_of_fold.csv", "folds/out_of_fold.csv");
  }
}

TEST_F(Release01, AScanOpensOrGoesOnAndOnlyWithItsOwnOptions) {
  for (const char* fixture : {"scan", "scan-unfinished"}) {
    copy(fixture);
    EXPECT_TRUE(ends(scan("5"), 1, {"began with --size 4x4", "--size 5x5"}));
    ASSERT_TRUE(ends(scan(), 0, {"Resuming the scan", "Trial 2 has the best"})) << fixture;
    EXPECT_EQ(read_text(run + "/trials/0001/trial.json"),
              read_text(fixtures / fixture / "trials/0001/trial.json"));
    expect_same_table(run + "/trials.csv", "scan/trials.csv");
    expect_predictions(run + "/best", records, "scan-predictions.csv");
    EXPECT_TRUE(ends(scan(), 0));
  }
}

}  // namespace
}  // namespace lockstep::test
