// Quantities and tags, and what a saved model's outputs are taken for.
#include <cmath>

#include "cli/sheets.hpp"

namespace lockstep::test {
namespace {

class Tasks : public InFolder {
 protected:
  /// "up" where a is above a half, and "far out" where b is.
  void write_tags(const std::string& name,
                  const std::function<std::string(bool up, bool far)>& cells,
                  const std::string& header = "tags") const {
    write_rows(name, "id,a,b," + header, 100, [&](int i) {
      return fmt::format("r{},{},{},{}", i, a_of(i), b_of(i), cells(a_of(i) > 0.5, b_of(i) > 0.5));
    });
  }

  /// A saved model whose one unit is a - 0.5.
  void save_one_unit(const std::optional<Loss>& loss,
                     const std::string& activation = "linear") const {
    const Model model =
        Sequential(input("x", {1}), {Dense(1, {.activation = activation, .name = "unit"})});
    model.weights()["unit/kernel"].set_value(Array({1, 1}, {1.F}));
    model.weights()["unit/bias"].set_value(Array({1}, {-0.5F}));
    model.set_columns({"a"});
    if (loss) model.compile({.loss = *loss});
    model.save(dir / "saved", {.overwrite = true});
    write_text(dir / "new.csv", "id,a,label\nlow,0,0\nhigh,2,1\n");
  }
};

TEST_F(Tasks, SeveralTargetsOfAnyScaleComeBackInTheirOwnUnits) {
  write_rows("t.csv", "id,a,b,price,share", 100, [](int i) {
    return fmt::format("r{},{},{},{},{}", i, a_of(i), b_of(i), 5e6 + 1e5 * a_of(i), 1e-3 * b_of(i));
  });
  ASSERT_TRUE(
      ends(sh("lockstep train t.csv --task regress --label price,share --val-split 0.2 --out run;"
              "lockstep predict run t.csv --out p.csv"),
           0, {"2 targets"}));
  const Table rows = csv("p.csv");
  EXPECT_EQ(rows[0], (Words{"id", "price", "share"}));
  double sizes = 0;
  for (int i = 0; i < 100; ++i) {
    EXPECT_NEAR(std::stod(rows[i + 1][1]), 5e6 + 1e5 * a_of(i), 1e4);
    EXPECT_NEAR(std::stod(rows[i + 1][2]), 1e-3 * b_of(i), 1e-4);
    sizes += std::abs(std::stod(rows[i + 1][1]) - 5e6 - 1e5 * a_of(i)) / 200;
  }
  EXPECT_NEAR(number_after("\"mae\": ", sh("lockstep evaluate run t.csv --json").out), sizes, 0.2);
  EXPECT_NE(read_text(dir / "run/report.html").find("Predicted against true"), std::string::npos);
  const Model loaded = load(run);
  EXPECT_GT(loaded.evaluate(Array({2, 2}, {0.F, 0.F, 1.F, 1.F}),
                            Array({2, 2}, {5e6F, 0.F, 5.1e6F, 1e-3F}))["r2"],
            0.9);
}

TEST_F(Tasks, GradesMayBeLearntAsAQuantityAndAreThenRounded) {
  write_rows("t.csv", "id,a,target", 40,
             [](int i) { return fmt::format("r{},{},{}", i, i % 4, 1 + i % 4); });
  write_text(dir / "new.csv", "id,a,target\nunder,-9,1\nthird,2,3\nover,30,3\n");
  write_text(dir / "sample.csv", "id,grade\nover,0\nthird,0\n");
  ASSERT_TRUE(ends(
      sh("lockstep train t.csv --task regress --metric qwk --activation linear --out run"), 0));
  EXPECT_EQ(sh("lockstep predict run new.csv --like sample.csv").out,
            "id\tgrade\nover\t4\nthird\t3\n");
  // The grades that occur count as 0, 1 and 2. One is off by 1, where chance gives 3.
  EXPECT_NEAR(number_after("quadratic_kappa ", sh("lockstep evaluate run new.csv").out),
              1 - 3.0 / 9, 1e-4);
}

TEST_F(Tasks, PixelsInOneCellAreTheImagesThatTheirColumnsWouldBe) {
  for (const std::string between : {",", " "}) {
    write_rows(between == " " ? "cell.csv" : "columns.csv",
               between == " " ? "label,pixels" : "label,a,b,c,d", 8, [&](int i) {
                 return fmt::format("{1},{2}{0}{3}{0}255{0}0", between, i % 2, 200 * (i % 2), i);
               });
  }
  ASSERT_TRUE(
      ends(sh("lockstep train columns.csv --raw-shape 2x2 --model mlp --epochs 2 --out run"), 0,
           {"8 images"}));
  const std::string first = weights();
  const std::string labels = sh("lockstep predict run columns.csv").out;
  ASSERT_TRUE(ends(
      sh("lockstep train cell.csv --raw-shape 2x2 --model mlp --epochs 2 --out run --overwrite"),
      0));
  EXPECT_TRUE(weights() == first);
  EXPECT_EQ(sh("lockstep predict run cell.csv").out, labels);
  EXPECT_TRUE(ends(sh("echo 1,2 3 4 >> cell.csv; lockstep evaluate run cell.csv"), 1,
                   {"line 10", "4 numbers"}));
}

TEST_F(Tasks, RowsWithoutTheirQuantityAreLeftOutWithAWord) {
  write_rows("t.csv", "a,target", 20,
             [](int i) { return fmt::format("{},{}", a_of(i), i < 2 ? "NA" : std::to_string(i)); });
  EXPECT_TRUE(ends(sh("lockstep train t.csv --task regress --epochs 1 --out run"), 0,
                   {"Leaving out 2 of the 20 rows", "on 18 rows"}));
}

TEST_F(Tasks, EachWayToWriteTagsGivesTheSameModel) {
  write_tags(
      "columns.csv", [](bool up, bool far) { return fmt::format("{:d},{:d}", far, up); },
      "far out,up");
  write_tags("bars.csv", [](bool up, bool far) {
    return fmt::format("{}{}{}", up ? "up" : "", up && far ? "|" : "", far ? "far out" : "");
  });
  write_tags("lists.csv", [](bool up, bool far) {
    return fmt::format("\"[{}{}{}]\"", up ? "'up'" : "", up && far ? ", " : "",
                       far ? "'far out'" : "");
  });
  ASSERT_TRUE(
      ends(sh("lockstep train columns.csv --task multi-label --label 'far out,up' --out run"), 0,
           {"2 tags"}));
  const std::string first = weights();
  for (const std::string file : {"lists.csv", "bars.csv"}) {
    ASSERT_TRUE(
        ends(sh("lockstep train " + file + " --task multi-label --out run --overwrite"), 0));
    EXPECT_TRUE(weights() == first) << file;
  }
  write_text(dir / "new.csv", "id,a,b\nboth,1,1\nnone,0,0\none,1,0\n");
  EXPECT_EQ(sh("lockstep predict run new.csv").out,
            "id\tlabel\nboth\tfar out|up\nnone\t\none\tup\n");
}

TEST_F(Tasks, ListsOfTagsAreReadAsPythonAndNumPyPrintThem) {
  const Named<std::string> cases = {{"\"[1, 0, 1]\"\n2,[0 0 1]", R"(Tags: "0" 1, "1" 0, "2" 2)"},
                                    {R"x("(""it's"", 'b, c')")x"
                                     "\n2,()",
                                     R"(Tags: "b, c" 1, "it's" 1)"},
                                    {"['a' 'b c']\n2,NA", "Tags: \"a\" 1, \"b c\" 1\n"}};
  for (const auto& [cells, said] : cases) {
    write_text(dir / "t.csv", "x,tags\n5," + cells + "\n");
    EXPECT_TRUE(ends(sh("lockstep train t.csv --task multi-label --epochs 1 --overwrite --out run"),
                     0, {said}));
  }
}

TEST_F(Tasks, ThresholdsAreChosenOutOfFoldAndDecideThePredictions) {
  // One row in three has the tag, whatever its cells, so F1 is best where every row is given it.
  write_rows("t.csv", "a,tags", 90,
             [](int i) { return fmt::format("{},{}", i % 2, i % 3 == 0 ? "x" : ""); });
  ASSERT_TRUE(
      ends(sh("lockstep train t.csv --task multi-label --folds 3 --out run"), 0, {"out-of-fold"}));
  EXPECT_EQ(csv("run/folds.csv").back()[3], "0");
  EXPECT_NEAR(number_after("macro_f1 ", sh("lockstep evaluate run t.csv").out), 0.5, 1e-4);
  EXPECT_NE(read_text(dir / "run/report.html").find("Scores for each tag"), std::string::npos);
}

TEST_F(Tasks, RecordsHoldQuantitiesAndTagsInSeveralForms) {
  Words all;
  for (int i = 0; i < 8; ++i) {
    const float down = i % 2;
    all.push_back(
        example_bytes({{"image", Array::scalar(stripes(i % 2, i))},
                       {"point", Array({2}, {down, 0.5F * i})},
                       {"hot", Array({3}, {down, 1 - down, 1.F})},
                       {"numbers", i % 2 == 0 ? Array({2}, {std::int64_t{4}, std::int64_t{7}})
                                              : Array::scalar<std::int64_t>(7)},
                       {"words", Array::scalar<std::string>(i % 2 == 0 ? "a b" : "b")}}));
  }
  write_text(dir / "r.tfrec", tfrecord_bytes(all));
  const Named<std::string> cases = {{"regress --label point", R"("point_1" from 0 to 3.5)"},
                                    {"multi-label --label hot", R"("0" 4, "1" 4, "2" 8)"},
                                    {"multi-label --label numbers", R"("4" 4, "7" 8)"},
                                    {"multi-label --label words", R"("a" 4, "b" 8)"}};
  for (const auto& [options, said] : cases) {
    EXPECT_TRUE(
        ends(sh("lockstep train r.tfrec --model mlp --epochs 1 --overwrite --out run --task " +
                options + "; lockstep evaluate run r.tfrec"),
             0, {said}));
  }
}

TEST_F(Tasks, OptionsOfAnotherTaskAreRefusedBeforeTraining) {
  write_rows("t.csv", "a,target", 20, [](int i) { return fmt::format("{},{}", a_of(i), i % 2); });
  for (const std::string options :
       {"--task regress --metric auc", "--metric rmse", "--loss mse",
        "--task regress --class-weight balanced", "--task regress --label-smoothing 0.1",
        "--metric acuracy", "--patience 2", "--metric auc --head-weights 1,2"}) {
    EXPECT_TRUE(ends(sh("lockstep train t.csv --out run " + options), 2)) << options;
  }
  EXPECT_TRUE(
      ends(sh("lockstep train images --task regress --out run"), 1, {"one class to an image"}));
  EXPECT_FALSE(fs::exists(run));
}

TEST_F(Tasks, ASavedModelOfOneUnitGivesWhatItWasCompiledFor) {
  const std::string values = "id\t0\nlow\t-0.5\nhigh\t1.5\n";
  const std::string labels = "id\tlabel\nlow\t0\nhigh\t1\n";
  save_one_unit(MeanSquaredError());
  EXPECT_EQ(sh("lockstep predict saved new.csv").out, values);
  EXPECT_EQ(number_after("rmse ", sh("lockstep evaluate saved new.csv").out), 0.5);
  save_one_unit(BinaryCrossEntropy());
  EXPECT_EQ(sh("lockstep predict saved new.csv").out, labels);
  EXPECT_NEAR(number_after("loss ", sh("lockstep evaluate saved new.csv").out),
              (std::log1p(std::exp(-0.5)) + std::log1p(std::exp(-1.5))) / 2, 1e-4);
  save_one_unit(std::nullopt, "sigmoid");
  EXPECT_EQ(sh("lockstep predict saved new.csv").out, labels);
  save_one_unit(std::nullopt);
  EXPECT_TRUE(ends(sh("lockstep predict saved new.csv"), 0, {"--task classify"}));
  EXPECT_EQ(sh("lockstep predict saved new.csv --task classify").out, labels);
}

TEST_F(Tasks, EvaluateScoresTheAverageThatPredictGivesWhateverTheHeadsAreCalled) {
  save_one_unit(BinaryCrossEntropy());
  write_rows("t.csv", "id,a,label", 30,
             [](int i) { return fmt::format("r{},{},{:d}", i, a_of(i), a_of(i) + b_of(i) > 1); });
  ASSERT_TRUE(ends(sh("lockstep train t.csv --epochs 3 --metric log_loss --out run; lockstep "
                      "predict run t.csv --with saved --probabilities --out p.csv"),
                   0));
  double loss = 0;
  const Table rows = csv("p.csv");
  for (int i = 0; i < 30; ++i)
    loss -= std::log(std::stod(rows[i + 1][a_of(i) + b_of(i) > 1 ? 3 : 2])) / 30;
  EXPECT_NEAR(number_after("\"log_loss\": ",
                           sh("lockstep evaluate run t.csv --with saved --batch 7 --json").out),
              loss, 1e-6);
}

TEST_F(Tasks, ATablesGapsAndNewCategoriesAreNoErrorAtPrediction) {
  write_rows("t.csv", "zone,a,note,target", 60, [](int i) {
    return fmt::format("{},{},plot {}x,{}", i % 2 == 0 ? "east" : "west", i % 3, i,
                       10 * (i % 2) + i % 3);
  });
  ASSERT_TRUE(ends(sh("lockstep train t.csv --task regress --out run"), 0,
                   {"Leaving out \"note\"", "\"zone = west\""}));
  write_text(dir / "new.csv", "a,zone\n1,west\nNA,west\n1,moon\n");
  ASSERT_TRUE(
      ends(sh("lockstep predict run new.csv --out p.csv"), 0, {"\"moon\"", "gaps under \"a\""}));
  EXPECT_NEAR(std::stod(csv("p.csv")[1][1]), 11, 0.3);
  // A gap is the mean, which is 1.
  EXPECT_EQ(csv("p.csv")[2][1], csv("p.csv")[1][1]);
}

TEST_F(Tasks, ColumnsGoInBesideTheImages) {
  // The images tell one part of the target, and the column the other.
  write_rows("t.csv", "file,side,target", 32, [](int i) {
    return fmt::format("images/{}/{}.png,{},{}", i % 2 == 0 ? "across" : "down", i / 4 % 4,
                       i / 2 % 2 == 0 ? "left" : "right", 10 * (i % 2) + 5 * (i / 2 % 2));
  });
  ASSERT_TRUE(ends(
      sh("lockstep train t.csv --task regress --columns side --image file --model mlp --epochs 150 "
         "--lr 0.01 --out run"),
      0, {"the images and \"side = left\""}));
  EXPECT_LT(number_after("rmse ", sh("lockstep evaluate run t.csv").out), 1);
  EXPECT_TRUE(ends(sh("lockstep predict run images"), 1, {"no columns to go beside"}));
}

}  // namespace
}  // namespace lockstep::test
