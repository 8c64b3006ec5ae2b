#include <cmath>

#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

/// `table` has 12 rows whose kind follows from a small column, beside a huge one that says nothing.
class Tables : public Cli {
 protected:
  Tables() {
    std::string text = "id,income,share,kind\n";
    for (int i = 0; i < 12; ++i) {
      text += fmt::format("r{},{},{},{}\n", i, 1000000 + i / 2 % 2 * 2000,
                          i % 2 == 0 ? 0.001 : 0.003, i % 2 == 0 ? "low" : "high");
    }
    write_text(table, text);
  }

  std::string table = at("table.csv");
};

TEST_F(Tables, TrainWithEveryDefaultAndKeepTheirScalingInTheRun) {
  const Outcome trained = train(table, {"--val", table});
  ASSERT_TRUE(ends(trained, 0, {"12 rows of 2 columns and 2 classes", "--model mlp"}));
  const Arrays saved = read_safetensors(dir / "run/weights.safetensors");
  EXPECT_TRUE(near(saved["scaling/mean"], Array({2}, {1001000.F, 0.002F}), 1e-7));
  EXPECT_TRUE(near(saved["scaling/deviation"], Array({2}, {1000.F, 0.001F}), 1e-7));
  const Outcome scored = lockstep({"evaluate", run, table});
  EXPECT_EQ(number_after("accuracy ", scored.out), 1) << scored;
  EXPECT_EQ(number_after("loss ", scored.out), number_after("val_loss ", trained.out));
  EXPECT_NE(read_text(dir / "run/report.html").find("on 12 validation rows"), std::string::npos);

  write_text(dir / "new.csv", "Share;note;Income\n0,003;a;1000000\n0,001;b;1002000\n");
  ASSERT_TRUE(ends(lockstep({"predict", run, at("new.csv"), "--out", at("p.csv")}), 0));
  EXPECT_EQ(read_text(dir / "p.csv"), "id,label\n0,high\n1,low\n");
  write_text(dir / "new.csv", "share,wage\n0.003,1\n");
  EXPECT_TRUE(ends(lockstep({"predict", run, at("new.csv"), "--out", at("p.csv")}), 1, {"income"}));
  EXPECT_TRUE(ends(lockstep({"evaluate", run, images}), 1, {"not a table"}));
}

TEST_F(Tables, HiddenActivationAndColumnsShapeTheNetwork) {
  const Words options = {"--hidden",  "5,3",   "--activation", "ELU",
                         "--columns", "share", "--epochs",     "1"};
  ASSERT_TRUE(ends(train(table, options), 0, {"--hidden 5,3 --activation elu"}));
  const Arrays saved = read_safetensors(dir / "run/weights.safetensors");
  EXPECT_EQ(saved["dense/kernel"].shape(), (Shape{1, 5}));
  EXPECT_EQ(saved["dense_1/kernel"].shape(), (Shape{5, 3}));
  EXPECT_NE(read_text(dir / "run/config.json").find("\"activation\": \"elu\""), std::string::npos);
  EXPECT_TRUE(ends(lockstep({"check", table, "--target", "cpu:4"}), 0, {"mlp at 2 columns"}));
  ASSERT_TRUE(ends(train(images, {"--model", "mlp", "--epochs", "1", "--overwrite"}), 0));
  EXPECT_EQ(read_safetensors(dir / "run/weights.safetensors")["dense/kernel"].shape(),
            (Shape{64, 128}));
}

TEST_F(Tables, OptionsForTheOtherKindOfDataAndBadCellsAreRefused) {
  for (const Words& options : std::vector<Words>{{"--size", "8"},
                                                 {"--augment", "flip"},
                                                 {"--model", "resnet18"},
                                                 {"--hidden", "0"},
                                                 {"--label", "kind,share"},
                                                 {"--folds", "1"},
                                                 {"--folds", "2", "--val-split", "0.5"}}) {
    EXPECT_TRUE(ends(train(table, options), 2, {options[0]})) << options[0];
  }
  EXPECT_TRUE(ends(train(images, {"--hidden", "8"}), 2, {"--model mlp"}));
  EXPECT_TRUE(ends(train(images, {"--columns", "a"}), 2, {"--columns"}));
  std::string prices = "area,target\n";
  for (int i = 0; i < 30; ++i) prices += fmt::format("{0},{0}.5\n", i);
  write_text(dir / "prices.csv", prices);
  EXPECT_TRUE(ends(train(at("prices.csv")), 1, {"30 values in 30 rows", "Regression"}));
  write_text(table, read_text(table) + "r12,12k,0.001,low\n");
  EXPECT_TRUE(ends(train(table), 1, {"line 14", "12k", "income"}));
  EXPECT_FALSE(fs::exists(run));
  EXPECT_TRUE(ends(train(table, {"--skip-bad-records", "--epochs", "1"}), 0, {"Skipped 1 bad"}));
}

TEST_F(Tables, AnExportsKeyIsNoFeatureAndItsTextColumnsAreCategories) {
  write_text(table,
             "CustomerID,shop_id,Plan,paid,Town,Member,class\n"
             "7,1,basic,3,Ely,Yes,a\n8,1,plus,4,Rye,no,a\n9,2,plus,5,Ely,No,b\n");
  EXPECT_TRUE(ends(train(table), 0, {R"(from "shop_id", "Plan = basic", "Plan = plus", "paid")"}));
  EXPECT_TRUE(fails_with([&] { (void)data::table(table); }, {R"(under "Plan", "Town")"}));
  ASSERT_TRUE(
      ends(train(table, {"--columns", "shop_id,paid,Member", "--epochs", "1", "--overwrite"}), 0,
           {R"(Learning "class" from "shop_id", "paid", "Member")"}));
  EXPECT_TRUE(near(read_safetensors(dir / "run/weights.safetensors")["scaling/mean"],
                   Array({3}, {4 / 3.F, 4.F, 1 / 3.F}), 1e-6));
  const Outcome printed = lockstep({"predict", run, table});
  EXPECT_TRUE(printed.out.starts_with("id\tlabel\n7\t")) << printed;
}

TEST_F(Tables, NoCommandWritesOverWhatItReads) {
  ASSERT_TRUE(ends(train(table), 0));
  const std::string before = read_text(table) + weights();
  EXPECT_TRUE(
      ends(lockstep({"predict", run, table, "--out", at("./table.csv")}), 2, {"would replace"}));
  EXPECT_TRUE(ends(
      lockstep({"export", run, "--format", "stablehlo", "--out", run + "/weights.safetensors"}), 2,
      {"would replace"}));
  EXPECT_TRUE(read_text(table) + weights() == before);
}

TEST_F(Tables, HabitsFromOtherToolsAreToldWhatToWrite) {
  EXPECT_TRUE(ends(train(table, {"--batch_size", "4", "--learning-rate=0.1"}), 2,
                   {"--batch_size 4 --learning-rate=0.1", "use --batch.", "use --lr."}));
  EXPECT_TRUE(ends(train(table, {"--val", "0.2"}), 2, {"use --val-split"}));
  EXPECT_TRUE(ends(lockstep({"fit", table}), 2, {"use train"}));
  EXPECT_TRUE(ends(train(table, {"--keep-best", "false"}), 2, {"not expected: false"}));
  EXPECT_TRUE(
      ends(lockstep({"scan", table, "--try", "learning_rate=1,2", "--out", run}), 2, {"use lr."}));
  EXPECT_TRUE(ends(train(images, {"--model", "ResNet18", "--weights", "imagenet"}), 1,
                   {"timm/resnet18.a1_in1k", "OFFLINE"}));
  write_text(dir / "run/best/config.json", "");
  EXPECT_TRUE(ends(lockstep({"predict", run, table}), 1, {"Give " + run + "/best"}));
}

TEST_F(Tables, FoldsGiveMeanScoresOutOfFoldPredictionsAndAFinalModel) {
  const Words options = {"--folds", "3", "--epochs", "2"};
  const Outcome trained = train(table, options);
  ASSERT_TRUE(ends(trained, 0, {"Fold 3 of 3"}));
  const auto rows = read_csv(dir / "run/out_of_fold.csv");
  ASSERT_EQ(rows.size(), 13);
  EXPECT_EQ(rows[0], (Words{"id", "label", "high", "low", "fold"}));
  double loss = 0;
  for (int i = 0; i < 12; ++i) {
    EXPECT_EQ(rows[i + 1][0], fmt::format("r{}", i));
    loss -= std::log(std::stod(rows[i + 1][i % 2 == 0 ? 3 : 2])) / 12;
  }
  EXPECT_NEAR(number_after("val_loss ", trained.out), loss, 1e-4);

  const std::string fold = run + "/fold-" + rows[1][4];
  ASSERT_TRUE(ends(lockstep({"predict", fold, table, "--out", at("p.csv"), "--probabilities"}), 0));
  EXPECT_NEAR(std::stod(read_csv(dir / "p.csv")[1][2]), std::stod(rows[1][2]), 1e-6);
  EXPECT_EQ(train(table, options).out, trained.out);
  EXPECT_TRUE(ends(train(table, {"--folds", "2", "--epochs", "2"}), 1, {"--folds 3", "--folds 2"}));

  const std::string final_model = weights();
  ASSERT_TRUE(ends(train(table, {"--epochs", "2", "--overwrite"}), 0));
  EXPECT_TRUE(weights() == final_model);
  EXPECT_FALSE(fs::exists(dir / "run/fold-1") || fs::exists(dir / "run/folds.csv"));
}

TEST_F(Cli, AFoldGivesTheSameResultInAFreshProcessAsAfterOthers) {
  const Words options = {"--folds", "2", "--epochs", "1", "--batch", "2", "--augment", "crop"};
  ASSERT_TRUE(ends(train(images, options), 0));
  fs::rename(run, dir / "unbroken");
  Words hurried = options;
  hurried.insert(hurried.end(), {"--time-limit", "0.001s"});
  ASSERT_TRUE(ends(train(images, hurried), 75, {"fold-1"}));
  EXPECT_TRUE(ends(train(images), 1, {"holds a run already"}));
  fs::remove_all(dir / "run/fold-1");
  fs::copy(dir / "unbroken/fold-1", dir / "run/fold-1");
  ASSERT_TRUE(ends(train(images, options), 0, {"Fold 1 of 2 is finished already"}));
  for (const char* file : {"fold-2/weights.safetensors", "folds.csv", "out_of_fold.csv"}) {
    EXPECT_TRUE(read_text(dir / "run" / file) == read_text(dir / "unbroken" / file)) << file;
  }
}

}  // namespace
}  // namespace lockstep::test
