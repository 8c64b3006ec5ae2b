// What `train` says about data that it can read, and how names are shown.
#include "cli/cli.hpp"
#include "io/csv_writer.hpp"

namespace lockstep::test {
namespace {

class Doubts : public Cli {
 protected:
  /// Trains on a list that gives the eight images these labels in turn.
  [[nodiscard]] Outcome train_on_labels(const Words& labels,
                                        const std::string& name = "label") const {
    std::string text = "file," + name + "\n";
    for (std::size_t i = 0; i < std::max<std::size_t>(labels.size(), 8); ++i) {
      text += fmt::format("images/{}/{}.png,\"{}\"\n", i % 2 == 0 ? "down" : "across", i / 2 % 4,
                          labels[i % labels.size()]);
    }
    write_text(at("list.csv"), text);
    return train(at("list.csv"), quick);
  }

  Words quick = {"--model", "mlp", "--epochs", "1", "--overwrite"};
};

TEST_F(Doubts, OrdinaryLabelsDrawNoWarning) {
  Words hundred;
  for (int i = 0; i < 100; ++i) hundred.push_back(std::to_string(i));
  for (const Words& labels : {Words{"-1", "1"}, Words{"golden retriever", "retriever", "pug"},
                              Words{"red fox", "grey fox", "red deer"}, hundred}) {
    const Outcome outcome = train_on_labels(labels);
    EXPECT_EQ(outcome.status, 0) << outcome;
    for (const char* warning : {"looks like", "among its classes"}) {
      EXPECT_EQ(outcome.err.find(warning), std::string::npos) << outcome;
    }
  }
}

TEST_F(Doubts, FractionsAreQuantitiesAndCombinationsAreTags) {
  EXPECT_TRUE(ends(train_on_labels({"0.5", "1.25", "7"}), 0, {"--task regress"}));
  EXPECT_TRUE(ends(train_on_labels({"a", "b", "a|b"}), 0, {"--task multi-label"}));
  EXPECT_TRUE(ends(train_on_labels({"['a']", "['b']", "['b', 'a']"}), 0, {"--task multi-label"}));
}

TEST_F(Doubts, ValidationImagesThatAreInTrainingAreCounted) {
  write_text(at("val/down/copy.png"), stripes(1, 2));
  write_text(at("val/down/new.png"), stripes(1, 20));
  quick.insert(quick.end(), {"--val", at("val")});
  EXPECT_TRUE(ends(train(images, quick), 0, {"1 of the 2 validation", "copy.png", "--val-split"}));
}

TEST_F(Doubts, AMissingShardIsNamed) {
  ASSERT_TRUE(ends(lockstep({"data", "pack", images, "--out", at("s"), "--shards", "4"}), 0));
  EXPECT_EQ(train(at("s"), quick).err.find("missing"), std::string::npos);
  fs::remove(at("s/part-00002-of-00004.tfrec"));
  EXPECT_TRUE(ends(train(at("s"), quick), 0, {"1 of 4 shards", "part-00002-of-00004.tfrec"}));
}

TEST_F(Doubts, ALinkToAParentAddsNoImages) {
  fs::create_directory_symlink("..", images + "/down/up");
  fs::create_directory_symlink(".", images + "/self");
  EXPECT_TRUE(ends(train(images, quick), 0, {R"("across" 4, "down" 4)", "down/up is a link"}));
}

TEST_F(Doubts, SeveralDataAreJoinedWithTheClassesOfAll) {
  write_text(at("more/blank/a.png"), dot_png());
  write_text(at("more/down/a.png"), stripes(1, 9));
  quick.push_back(at("more"));
  EXPECT_TRUE(ends(train(images, quick), 0, {R"("across" 4, "blank" 1, "down" 5)"}));
  EXPECT_EQ(number_after("examples ", lockstep({"evaluate", run, images, at("more")}).out), 10);
  // As a shell expands images/*.
  quick.back() = images + "/down";
  EXPECT_TRUE(ends(train(images + "/across", quick), 0, {R"("across" 4, "down" 4)"}));
}

TEST_F(Doubts, UnixTimesThatF32CannotTellApartAreLearntAndPredicted) {
  std::string text = "time,label\n";
  for (int i = 0; i < 200; ++i)
    text += fmt::format("{},{}\n", 1700000001 + i * 7 % 60, i * 7 % 60 / 30);
  write_text(at("t.csv"), text);
  ASSERT_TRUE(ends(train(at("t.csv"), {"--epochs", "30"}), 0, {"time - 1700000001"}));
  write_text(at("new.csv"), "time,label\n1700000010,0\n1700000050,1\n");
  EXPECT_EQ(lockstep({"predict", run, at("new.csv")}).out, "id\tlabel\n0\t0\n1\t1\n");
  const Model model = load(run);
  EXPECT_EQ(
      model.evaluate(data::table(at("new.csv"), {.columns = model.columns()}).dataset)["accuracy"],
      1);
}

TEST_F(Doubts, AModelWithoutColumnNamesSaysThatItGoesByPosition) {
  const Sequential model(input("x", {2}), {Dense(2)});
  model.save(run);
  write_text(at("t.csv"), "b,a\n1,2\n");
  EXPECT_TRUE(ends(lockstep({"predict", run, at("t.csv")}), 0, {R"(by position: "b", "a")"}));
  model.set_columns({"a", "b"});
  model.save(run, {.overwrite = true});
  EXPECT_EQ(lockstep({"predict", run, at("t.csv")}).err, "");
}

TEST_F(Doubts, WithFoldsTheReportShowsTheOutOfFoldPredictions) {
  ASSERT_TRUE(ends(train(LOCKSTEP_EXAMPLES "/iris.csv", {"--folds", "3", "--epochs", "1"}), 0));
  const auto rows = io::read_csv_exact(run + "/out_of_fold.csv");
  const auto is_hit = [](const Words& row) { return row[1] == "setosa"; };
  const auto hits = std::count_if(rows.begin() + 1, rows.begin() + 51, is_hit);
  const auto guessed = std::count_if(rows.begin() + 1, rows.end(), is_hit);
  const std::string report = recipes::Run(run).report();
  EXPECT_NE(report.find("150 out-of-fold rows"), std::string::npos);
  EXPECT_NE(report.find(fmt::format(">{:.3f}<", 2.0 * hits / (50 + guessed))), std::string::npos);
}

TEST_F(Doubts, ControlCharactersInNamesReachNoTerminalAndBreakNoRow) {
  write_text(at("odd/\x1b[2Jred/a\tb.png"), stripes(0, 0));
  write_text(at("odd/two\nlines\xc2\x9b/c\r.png"), stripes(1, 0));
  const Outcome trained = train(at("odd"), quick);
  const Outcome predicted = lockstep({"predict", run, at("odd"), "--probabilities"});
  EXPECT_TRUE(ends(trained, 0, {R"("\u001b[2Jred" 1, "two\nlines\u009b" 1)"}));
  EXPECT_EQ(std::ranges::count(predicted.out, '\n'), 3);
  EXPECT_EQ(std::ranges::count(predicted.out, '\t'), 9);
  write_text(at("odd/\x1b[2Jred/\x1b[31m.png"), "broken");
  for (const Outcome& outcome :
       {trained, predicted, lockstep({"data", "inspect", at("odd")}),
        lockstep({"data", "inspect", at("odd"), "--json"}), lockstep({"data", "verify", at("odd")}),
        lockstep({"evaluate", run, at("odd")}), lockstep({"train", "--\x1b"})}) {
    EXPECT_EQ((outcome.out + outcome.err).find_first_of("\x1b\r\x9b"), std::string::npos)
        << outcome;
  }
}

TEST_F(Doubts, TheGuardAgainstFormulasSaysSoAndCanBeTurnedOff) {
  ASSERT_TRUE(ends(train_on_labels({"=a", "=b"}), 0));
  Words predict = {"predict", run, images, "--out", at("p.csv")};
  EXPECT_TRUE(ends(lockstep(predict), 0, {"8 cells", "--formula-guard=false"}));
  EXPECT_TRUE(io::read_csv_exact(at("p.csv"))[1][1].starts_with("'="));
  predict.emplace_back("--formula-guard=false");
  EXPECT_EQ(lockstep(predict).err.find("formula"), std::string::npos);
  EXPECT_TRUE(io::read_csv_exact(at("p.csv"))[1][1].starts_with("="));
}

TEST_F(Doubts, ClassesCalledLikeOtherColumnsMakeNoDuplicates) {
  quick.insert(quick.end(), {"--folds", "2"});
  ASSERT_TRUE(ends(train_on_labels({"id", "label", "fold", "x"}), 0));
  EXPECT_EQ(io::read_csv_exact(run + "/out_of_fold.csv")[0],
            (Words{"id", "label", "fold_probability", "id_probability", "label_probability", "x",
                   "fold"}));
}

TEST_F(Doubts, JsonThatIsNestedWithoutEndIsAnErrorThatStatesTheLimit) {
  const std::string deep = std::string(400000, '[') + std::string(400000, ']');
  write_text(run + "/config.json", R"({"format": "lockstep-model", "version": )" + deep + "}");
  EXPECT_TRUE(ends(lockstep({"predict", run, images}), 1, {"config.json", "limit of 100"}));
  write_text(at("scan/scan.json"), R"({"format": "lockstep-scan", "version": )" + deep + "}");
  EXPECT_TRUE(ends(lockstep({"scan", images, "--try", "lr=1", "--out", at("scan")}), 1,
                   {"scan.json", "limit of 100"}));
}

TEST_F(Doubts, ImagesThatAllDecodeAlikeGetAWarning) {
  for (const std::string name : {"a/0", "a/1", "b/0", "b/1"})
    write_text(dir / ("same/" + name + ".png"), stripes(0, 0));
  EXPECT_TRUE(
      ends(Cli::train(at("same"), {"--model", "mlp", "--epochs", "1"}), 0, {"decode alike"}));
}

}  // namespace
}  // namespace lockstep::test
