#include <cmath>

#include "cli/sheets.hpp"

namespace lockstep::test {
namespace {

class Submissions : public InFolder {
 protected:
  /// The classes are 0 and 1, and the tags "big" and "odd".
  void train_table(const std::string& options = "--label label --ignore big,odd") const {
    write_rows("t.csv", "a,b,label,big,odd", 40,
               [](int i) { return fmt::format("{0},{1},{0},{0},{1}", i % 2, i / 2 % 2); });
    write_text(dir / "new.csv", "id,a,b\nx,0,0\ny,1,1\n");
    ASSERT_TRUE(ends(sh("lockstep train t.csv --epochs 30 --out run " + options), 0));
  }

  /// With its numbers rounded.
  [[nodiscard]] std::string filled(const std::string& sample,
                                   const std::string& arguments = "new.csv") const {
    write_text(dir / "sample.csv", sample);
    const Outcome outcome = sh("lockstep predict run --like sample.csv --out out.csv " + arguments);
    if (outcome.status != 0) return outcome.err;
    std::string text;
    for (const Words& row : csv("out.csv")) {
      for (const std::string& cell : row) {
        const bool is_real = cell.find_first_not_of("0123456789.e-") == std::string::npos &&
                             cell.find('.') != std::string::npos;
        text += (is_real ? fmt::format("~{}", std::lround(std::stod(cell))) : cell) +
                (&cell == &row.back() ? "\n" : ",");
      }
    }
    return text;
  }
};

TEST_F(Submissions, OfTwoClassesTakeTheLabelOrAProbabilityAsTheSampleOrTheOptionSays) {
  train_table();
  EXPECT_EQ(filled("Key,Answer\ny,0\nx,0\n"), "Key,Answer\ny,1\nx,0\n");
  EXPECT_EQ(filled("Key,Answer\ny,0.5\nx,0.5\n"), "Key,Answer\ny,~1\nx,~0\n");
  EXPECT_EQ(filled("Key,Answer\ny,0\nx,0\n", "new.csv --form probability"),
            "Key,Answer\ny,~1\nx,~0\n");
  EXPECT_EQ(filled("Key,Answer\ny,0.5\nx,0.5\n", "new.csv --form label"), "Key,Answer\ny,1\nx,0\n");
  EXPECT_EQ(filled("\xEF\xBB\xBF"
                   "Answer;Key\r\n0;y\r\n0;x\r\n"),
            "Answer,Key\n1,y\n0,x\n");
}

TEST_F(Submissions, ColumnsGoByTheirNamesAndNeverSilentlyByPosition) {
  train_table();
  EXPECT_EQ(filled("id,Class_1,Class_0\ny,0,0\n"), "id,Class_1,Class_0\ny,~1,~0\n");
  EXPECT_NE(filled("id,no,yes\ny,0,0\n").find("--form columns"), std::string::npos);
  EXPECT_EQ(filled("id,no,yes\ny,0,0\n", "new.csv --form columns"), "id,no,yes\ny,~0,~1\n");
}

TEST_F(Submissions, RowsAreJoinedByTheSamplesOwnColumnAndNeverShiftedByOne) {
  train_table();
  write_text(dir / "keyed.csv", "when,a,b\n1,0,0\n0,1,1\n");
  EXPECT_EQ(filled("when,label\n0,0\n1,0\n", "keyed.csv"), "when,label\n0,1\n1,0\n");
  write_text(dir / "bare.csv", "a,b\n0,0\n1,1\n");
  EXPECT_EQ(filled("n,label\n2,0\n1,0\n", "bare.csv"), "n,label\n2,1\n1,0\n");
  EXPECT_NE(filled("n,label\n1,0\n", "bare.csv").find("from 0 or from 1"), std::string::npos);
}

TEST_F(Submissions, AColumnMayNameTheClassWhoseProbabilityItWants) {
  write_text(dir / "names.csv", "name\niceberg\nship\n");
  train_table("--label label --ignore big,odd --class-names names.csv");
  EXPECT_EQ(filled("id,is_iceberg\nx,0.5\ny,0.5\n"), "id,is_iceberg\nx,~1\ny,~0\n");
}

TEST_F(Submissions, TagsGoInOneCellOrInColumnsOrInRows) {
  train_table("--task multi-label --label big,odd --ignore label");
  EXPECT_EQ(filled("id,tags\ny,big\nx,big\n"), "id,tags\ny,big odd\nx,\n");
  EXPECT_EQ(filled("id,tags\ny,big|odd\n"), "id,tags\ny,big|odd\n");
  EXPECT_EQ(filled("id,odd,big\ny,0,0\n", "new.csv --form tags"), "id,odd,big\ny,1,1\n");
  EXPECT_EQ(filled("ID,Label\nx_odd,0.5\ny_big,0.5\n"), "ID,Label\nx_odd,~0\ny_big,~1\n");
}

TEST_F(Submissions, SeveralHeadsTakeARowOrAColumnEach) {
  write_rows("t.csv", "file,way,first_side", 8, [](int i) {
    return fmt::format("images/{0}/{1}.png,{0},{2}", i < 4 ? "across" : "down", i % 4,
                       i < 4 ? 7 : 3);
  });
  write_text(dir / "test/Test_0.png", stripes(1, 0));
  ASSERT_TRUE(
      ends(sh("lockstep train t.csv --label way,first_side --model mlp --epochs 20 --out run"), 0));
  EXPECT_EQ(filled("row_id,target\nTest_0_first_side,0\nTest_0_way,0\n", "test"),
            "row_id,target\nTest_0_first_side,3\nTest_0_way,down\n");
  EXPECT_EQ(filled("id,first_side,way\nTest_0.jpg,0,0\n", "test"),
            "id,first_side,way\nTest_0.jpg,3,down\n");
}

TEST_F(Submissions, AnIdWithoutAPredictionOrWithTwoIsAnErrorAndWritesNothing) {
  ASSERT_TRUE(ends(train(images, {"--model", "mlp", "--epochs", "1"}), 0));
  EXPECT_NE(filled("id,label\ndown/0.png,a\ndown/9.png,a\n", "images")
                .find("line 3: there is no prediction for the id \"down/9.png\""),
            std::string::npos);
  EXPECT_NE(filled("id,label\n0,a\n", "images").find("could be \"across/0.png\" or \"down/0.png\""),
            std::string::npos);
  write_text(dir / "images/down/0.png", "\x89PNG\r\n\x1a\n");
  EXPECT_NE(filled("id,label\n0,a\n", "images/down --skip-bad-records").find("skipped as bad"),
            std::string::npos);
  EXPECT_FALSE(fs::exists(dir / "out.csv"));
  EXPECT_TRUE(ends(sh("lockstep predict run images/across --like sample.csv --out sample.csv"), 2,
                   {"an input"}));
}

TEST_F(Submissions, NamedClassesAreWrittenAsTheSampleSpellsThem) {
  const Named<std::string> files = {{"names.txt", "cat\r\nbig dog\r\n"},
                                    {"pairs.txt", "1 big dog\n0 cat\n"},
                                    {"names.csv", "id,name\n1,big dog\n0,cat\n"},
                                    {"names.json", R"({"1": "big dog", "0": "cat"})"}};
  for (const auto& [name, text] : files) {
    write_text(dir / name, text);
    train_table("--label label --ignore big,odd --overwrite --class-names " + name);
    EXPECT_EQ(sh("lockstep predict run new.csv").out, "id\tlabel\nx\tcat\ny\tbig dog\n") << name;
  }
  EXPECT_EQ(filled("id,label\ny,0\n"), "id,label\ny,1\n");
  EXPECT_EQ(filled("id,label\ny,cat\n"), "id,label\ny,big dog\n");
  write_text(dir / "named.csv", "a,b,label\n0,0,cat\n");
  for (const std::string data : {"t.csv", "named.csv"})
    EXPECT_EQ(number_after("accuracy ", sh("lockstep evaluate run " + data).out), 1);
  write_text(dir / "names.txt", "cat\n");
  EXPECT_TRUE(ends(sh("lockstep train t.csv --label label --class-names names.txt --out other"), 1,
                   {"no name for the label \"1\""}));
}

}  // namespace
}  // namespace lockstep::test
