// Folds by groups and columns, the recipe's controls, and runs that go on from others.
#include <set>

#include "cli/sheets.hpp"
#include "support/pretrained.hpp"

namespace lockstep::test {
namespace {

class Controls : public InFolder {
 protected:
  Controls() {
    write_rows("t.csv", "id,a,b,kfold,label", 60, [](int i) {
      return fmt::format("r{},{},{},{},{}", i, a_of(i), b_of(i), i < 6 ? -1 : i % 3,
                         a_of(i) > 0.5 ? "high" : "low");
    });
  }

  [[nodiscard]] Arrays weights_of(const std::string& folder) const {
    return read_safetensors(dir / folder / "weights.safetensors");
  }
  [[nodiscard]] std::vector<double> history(const std::string& column) const {
    const Table rows = csv("run/history.csv");
    std::vector<double> values;
    for (const Words& row : std::span(rows).subspan(1))
      values.push_back(std::stod(row.at(std::ranges::find(rows[0], column) - rows[0].begin())));
    return values;
  }
};

TEST_F(Controls, AColumnGivesTheFoldsAndTheRunIsTheirAverage) {
  ASSERT_TRUE(ends(sh("lockstep train t.csv --fold-column kfold --epochs 2 --out run"), 0,
                   {"from \"a\", \"b\"\n", "Fold 3 of 3"}));
  const Table rows = csv("run/out_of_fold.csv");
  ASSERT_EQ(rows.size(), 55);
  for (int i = 6; i < 60; ++i) EXPECT_EQ(rows[i - 5].back(), std::to_string(i % 3 + 1));
  EXPECT_FALSE(fs::exists(dir / "run/history.csv"));
  const Array average = recipes::Run(run).predict(at("t.csv")).probabilities["label"];
  const auto first = recipes::Run(run + "/fold-1");
  EXPECT_TRUE(near(average,
                   first.predict(at("t.csv"), {.with = {run + "/fold-2", run + "/fold-3"}})
                       .probabilities["label"],
                   1e-6));
  EXPECT_TRUE(ends(sh("lockstep train t.csv --fold-column kfold --epochs 2 --out run"), 0,
                   {"finished already"}));

  ASSERT_TRUE(
      ends(sh("lockstep train t.csv --fold-column kfold --epochs 2 --final-model --out whole"), 0,
           {"The final model"}));
  EXPECT_TRUE(near(average,
                   recipes::Run(at("whole"))
                       .predict(at("t.csv"), {.average_folds = true})
                       .probabilities["label"],
                   1e-6));
  ASSERT_TRUE(
      ends(sh("lockstep train t.csv --fold-column kfold --only-fold 0 --epochs 2 --out one"), 0));
  EXPECT_EQ(weights_of("one"), weights_of("run/fold-1"));
  EXPECT_TRUE(ends(sh("lockstep train t.csv --fold-column kfold --only-fold 3 --out other"), 2,
                   {R"("0", "1", "2")"}));
}

TEST_F(Controls, AnotherGroupingIsOtherData) {
  const std::string line =
      "lockstep train t.csv --group kfold --val-split 0.3 --epochs 1 --out run";
  ASSERT_TRUE(ends(sh(line), 0, {"on 42 rows"}));
  EXPECT_TRUE(ends(sh("sed -i 's/,-1,/,0,/' t.csv; " + line), 1, {"holds a run already"}));
  EXPECT_TRUE(
      ends(sh("lockstep train t.csv --group kfold --out other"), 2, {"--group needs --folds"}));
}

TEST_F(Controls, PatienceStopsAndKeepsTheBestEpochOfTheFirstMetric) {
  write_rows("noise.csv", "a,b,label", 60,
             [](int i) { return fmt::format("{},{},{}", a_of(i), b_of(i), i * i % 7 % 2); });
  const Outcome outcome =
      sh("lockstep train noise.csv --val-split 0.5 --metric log_loss,auc --patience 3 --epochs 200 "
         "--schedule constant --out run");
  ASSERT_TRUE(ends(outcome, 0, {"Stopping after"}));
  const std::vector<double> losses = history("val_log_loss");
  EXPECT_EQ(losses.end() - std::ranges::min_element(losses), 4);
  EXPECT_NEAR(number_after("val_log_loss ", outcome.out), std::ranges::min(losses), 1e-4);
  const std::vector<double> rates = history("learning_rate");
  EXPECT_EQ(std::set(rates.begin(), rates.end()), std::set{0.01});
}

TEST_F(Controls, AMetricOverSeveralHeadsIsTheirWeightedMean) {
  write_rows("list.csv", "file,way,shade", 8, [](int i) {
    return fmt::format("images/{0}/{1}.png,{0},{1}", i < 4 ? "across" : "down", i % 4);
  });
  ASSERT_TRUE(ends(sh("lockstep train list.csv --label way,shade --model mlp --epochs 9 --metric "
                      "macro-recall --head-weights 3,1 --out run"),
                   0));
  const Scores scores = recipes::Run(run).evaluate(at("list.csv"));
  ASSERT_NE(scores["way_macro_recall"], scores["shade_macro_recall"]);
  EXPECT_DOUBLE_EQ(scores["macro_recall"],
                   0.75 * scores["way_macro_recall"] + 0.25 * scores["shade_macro_recall"]);
}

TEST_F(Controls, AScanTriesThemAndRanksByAnyMetric) {
  ASSERT_TRUE(ends(sh("lockstep scan t.csv --ignore kfold --epochs 2 --hidden 8,8 --try "
                      "dropout=0,0.5 --try schedule=cosine,step --metric auc --out scan"),
                   0, {"best val_auc"}));
  std::set<std::string> losses;
  const Table rows = csv("scan/trials.csv");
  for (const Words& row : std::span(rows).subspan(1))
    losses.insert(row.at(std::ranges::find(rows[0], "loss") - rows[0].begin()));
  EXPECT_EQ(losses.size(), 4);
}

TEST_F(Controls, FromTakesTheHeadOnlyWhereTheClassesMatch) {
  ASSERT_TRUE(ends(sh("lockstep train images --epochs 2 --out first; lockstep train images --from "
                      "first --size 48 --lr 0 --epochs 1 --out run; lockstep predict run images"),
                   0, {"its head too"}));
  EXPECT_EQ(weights_of("run")["head/kernel"], weights_of("first")["head/kernel"]);
  ASSERT_TRUE(ends(sh("mv images/down images/up; lockstep train images --from first --lr 0 "
                      "--epochs 1 --out other"),
                   0, {"a new head"}));
  EXPECT_NE(weights_of("other")["head/kernel"], weights_of("first")["head/kernel"]);
  EXPECT_EQ(weights_of("other").begin()->second, weights_of("first").begin()->second);
  EXPECT_TRUE(ends(sh("lockstep train images --from first --model mlp --out third"), 2,
                   {"--model small-cnn"}));
  EXPECT_TRUE(
      ends(sh("lockstep train images --from first --out first --overwrite"), 2, {"an input"}));
}

TEST_F(Controls, AtTwiceTheSizeAnMlpSpreadsEachWeightOverFourPixels) {
  ASSERT_TRUE(ends(sh("lockstep train images --model mlp --hidden 1 --epochs 1 --out first; "
                      "lockstep train images --from first --size 16 --lr 0 --epochs 1 --out run"),
                   0));
  const Array before = weights_of("first")["dense/kernel"];
  const Array after = weights_of("run")["dense/kernel"];
  for (int i = 0; i < 16 * 16; ++i)
    EXPECT_EQ(after.at(i), before.at(i / 32 * 8 + i % 16 / 2) / 4) << i;
}

TEST_F(Controls, EachFoldGoesOnFromItsOwnAndAnotherSplitIsWarnedOf) {
  ASSERT_TRUE(ends(sh("lockstep train t.csv --folds 2 --epochs 2 --out first; lockstep train t.csv "
                      "--folds 2 --from first --lr 0 --epochs 1 --out run"),
                   0));
  for (const std::string fold : {"/fold-1", "/fold-2", ""})
    EXPECT_EQ(weights_of("run" + fold), weights_of("first" + fold));
  EXPECT_TRUE(ends(sh("lockstep train t.csv --folds 3 --from first --epochs 1 --out other"), 0,
                   {"too good"}));
}

TEST_F(Controls, FromNeverLearnsFromALabelOrMovesWeightsToOtherColumns) {
  ASSERT_TRUE(ends(sh("lockstep train t.csv --folds 2 --epochs 1 --out first"), 0));
  for (const std::string options :
       {"--task regress --label b", "--fold-column kfold", "--ignore a", "--columns b,a,kfold"}) {
    EXPECT_TRUE(ends(sh("lockstep train t.csv --from first --out run " + options), 2, {"first"}))
        << options;
  }
  EXPECT_TRUE(
      ends(sh("sed -i 5d t.csv; lockstep train t.csv --folds 2 --from first --epochs 1 --out run"),
           0, {"too good"}));
}

TEST_F(Controls, FromTakesTheNewTargetsScale) {
  for (const int scale : {1, 100000}) {
    write_rows(fmt::format("{}.csv", scale), "a,target", 60,
               [&](int i) { return fmt::format("{},{}", a_of(i), scale * a_of(i)); });
  }
  ASSERT_TRUE(ends(sh("lockstep train 100000.csv --task regress --out first; lockstep train 1.csv "
                      "--task regress --from first --lr 0 --epochs 1 --out run"),
                   0));
  EXPECT_GT(recipes::Run(run).scores()["r2"], 0.99);
}

TEST_F(Controls, ConfidentPredictionsLabelMoreDataWhichNeverValidates) {
  write_text(dir / "more.csv", "id,a,b\nsure,1,0\nunsure,0.5,0\nalso,0,0\n");
  write_text(dir / "p.csv",
             "id,label,high,low\nalso,low,0.01,0.99\nunsure,high,0.6,0.4\nsure,high,0.95,0.05\n");
  const std::string line =
      "lockstep train t.csv --ignore kfold --folds 2 --unlabelled more.csv --pseudo-labels p.csv "
      "--epochs 1 --out run";
  ASSERT_TRUE(ends(sh(line), 0, {"Adding 2 of the 3", "on 62 rows"}));
  EXPECT_EQ(csv("run/out_of_fold.csv").size(), 61);
  write_text(dir / "submission.csv", "id,low\nalso,0.99\nunsure,0.4\nsure,0.05\n");
  EXPECT_TRUE(
      ends(sh("cp p.csv kept.csv; cp submission.csv p.csv; " + line + "; cp kept.csv p.csv"), 0,
           {"finished already"}));
  EXPECT_TRUE(ends(sh(line + " --min-confidence 0.999"), 1, {"--min-confidence"}));
  EXPECT_TRUE(ends(sh("echo stray,low,0,1 >> p.csv; " + line), 1, {"p.csv: line 5", "\"stray\""}));
}

TEST_F(Controls, EpochsAreCountedThroughBothPhases) {
  write_tinted(dir / "photos", 4);
  write_pretrained(dir / "weights");
  EXPECT_TRUE(ends(sh("lockstep train photos --weights weights --size 32 --freeze-epochs 1 "
                      "--epochs 3 --out run"),
                   0, {"epoch 1/3", "epoch 2/3"}));
}

TEST_F(Controls, FoldsOnAFrozenBackboneShareItInTheirAverage) {
  write_tinted(dir / "photos", 12);
  write_pretrained(dir / "weights");
  write_rows("list.csv", "file,who,a,target", 12, [](int i) {
    return fmt::format("photos/{}/{:03}.png,p{},{},{}", i % 2 == 0 ? "red" : "blue", i, i / 3,
                       a_of(i), i);
  });
  ASSERT_TRUE(
      ends(sh("lockstep train list.csv --task regress --columns a --dropout 0.1 --folds 2 --group "
              "who --preset fast --weights weights --size 32 --precision f32 --out run"),
           0));
  EXPECT_LT(fs::file_size(dir / "run/weights.safetensors"),
            1.1 * fs::file_size(dir / "run/fold-1/weights.safetensors"));
  const recipes::Run average(run);
  EXPECT_TRUE(near(average.predict(at("list.csv")).probabilities["label"],
                   average.predict(at("list.csv"), {.average_folds = true}).probabilities["label"],
                   1e-5));
}

}  // namespace
}  // namespace lockstep::test
