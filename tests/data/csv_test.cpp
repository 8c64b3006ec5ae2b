#include "data/pictures.hpp"
#include "data/streams.hpp"
#include "lockstep/files.hpp"
#include "lockstep/table.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

class Csv : public ::testing::Test {
 protected:
  [[nodiscard]] std::string save(const std::string& text) const {
    write_text(folder / "a.csv", text);
    return folder / "a.csv";
  }
  [[nodiscard]] data::TableSet open(const std::string& text,
                                    const data::TableOptions& options = {}) const {
    return data::table(save(text), options);
  }
  [[nodiscard]] Array numbers(const std::string& text,
                              const data::TableOptions& options = {}) const {
    return open(text, options).dataset.batch(99).pass(0)[0].read()["features"];
  }
  [[nodiscard]] ::testing::AssertionResult refuses(const std::string& text,
                                                   const Strings& parts) const {
    return fails_with([&] { (void)open(text); }, parts);
  }

  TempDir folder;
};

using ImageList = Csv;

std::string utf16(const std::u16string& text, bool big) {
  std::string bytes;
  for (const char16_t unit : text) bytes += big ? big_endian(unit, 2) : little_endian(unit, 2);
  return bytes;
}

TEST_F(Csv, EveryWayOfSavingATableGivesTheSameExamples) {
  const std::u16string wide = u"top width\tn\tkind\r\n1.5\t-2\trosé\r\n0.25\t3000\tiris\r\n";
  const Strings files = {
      "top width,n,kind\n1.5,-2,rosé\n0.25,3000,iris\n",
      "top width,n,kind\r\n1.5,-2,rosé\r\n0.25,3000,iris",
      "top width,n,kind\r1.5,-2,rosé\r0.25,3000,iris\r",
      "top width;n;kind\n1,5;-2;rosé\n0,25;3.000;iris\n",
      "top width;n;kind\n1.5;-2;rosé\n.25;3e3;iris\n",
      "top width\tn\tkind\n1,5\t−2\trosé\n0,25\t3 000\tiris\n",
      "top width|n|kind\n+1.5|-2|rosé\n0.25|3,000.0|iris\n",
      "top width,n,kind\n\"1,5\",-2,rosé\n\"0,25\",3000,iris\n",
      "sep=;\ntop width;n;kind\n1,5;-2;rosé\n0,25;3000;iris\n",
      "\xef\xbb\xbftop width,n,kind\n1.5,-2,rosé\n0.25,3000,iris\n",
      "top width,n,kind\n1.5,-2,ros\xe9\n0.25,3000,iris\n",
      utf16(u"\ufeff" + wide, false),
      utf16(u"\ufeff" + wide, true),
      utf16(wide, false),
      "\"top width\",\"n\",\"kind\"\n\"1.5\",\"-2\",\"rosé\"\n\"0.25\", \"3,000\" ,\"iris\"\n",
      "\n\ntop width,n,kind\n\n1.5,-2,rosé\n,,\n  \n0.25,3000,iris\n,,\n",
      "Flowers, by size\n\ntop width,n,kind\n1.5,-2,rosé\n0.25,3000,iris\n",
      "Flowers;;\n;;\ntop width;n;kind\n1,5;-2;rosé\n0,25;3000;iris\n",
      " Top_Width , N , KIND \n 1.5 , -2 , rosé \n0.25,3000,iris\u00a0\n",
      "top width,n,kind,,\n1.5,-2,rosé,,\n0.25,3000,iris,,\n",
      "top width,n,kind\n1.5,-2,rosé,\ntop width,n,kind\n0.25,3000,iris,\n",
      ",top width,n,kind\n0,1.5,-2,rosé\n1,0.25,3000,iris\n",
      "kind,n,top width\nrosé,-2,1.5\niris,3000,0.25\n"};
  const Arrays expected = {{"features", Array({2, 2}, {1.5f, -2.f, 0.25f, 3000.f})},
                           {"id", Array({2}, Strings{"0", "1"})},
                           {"label", Array({2}, {1, 0})}};
  for (const std::string& file : files) {
    SCOPED_TRACE(file);
    const data::TableSet set = open(file, {.columns = {"top width", "n"}});
    EXPECT_EQ(set.dataset.batch(2).pass(0)[0].read(), expected);
    EXPECT_EQ(set.classes, (Strings{"iris", "rosé"}));
    EXPECT_EQ(open(file).columns.size(), 2);
    EXPECT_EQ(data::layout_of(folder / "a.csv"), data::Layout::table);
  }
}

TEST_F(Csv, QuotedCellsHoldSeparatorsQuotesAndLinesAndLaterLinesKeepTheirNumbers) {
  const std::vector<Strings> rows = {{"a", "b"}, {"x,y", "say \"hi\""}, {"two\nlines", ""}};
  write_csv(folder / "a.csv", rows);
  EXPECT_EQ(read_csv(folder / "a.csv"), rows);
  EXPECT_EQ(open("x,label\n1,\"a\nb\"\n\n2,c\n").dataset.batch(2).pass(0)[0].describe(1),
            (folder / "a.csv: line 5").string());
}

TEST_F(Csv, AFileWithNoHeaderLosesNoRowAndAHeaderOfNumbersAddsNone) {
  const data::TableSet set = open("5.1,3.5,setosa\n4.9,3,virginica\n");
  EXPECT_EQ(set.dataset.examples(), 2);
  EXPECT_EQ(set.columns, (Strings{"1", "2"}));
  EXPECT_EQ(open("400,410,kind\n1,2,a\n3,4,a\n").columns, (Strings{"400", "410"}));
  EXPECT_EQ(numbers("0,1,2,kind\n7,8,9,a\n"), Array({1, 3}, {7.f, 8.f, 9.f}));
}

TEST_F(Csv, WhatIsAmbiguousOrBrokenNamesTheLineAndTheCause) {
  EXPECT_TRUE(refuses("x;label\n7;a\n1,234;b\n", {"a.csv: line 3", "\"1,234\"", "thousands"}));
  EXPECT_TRUE(refuses("x;label\n1,5;a\n2.5;b\n", {"line 3", "\"2.5\"", "decimal mark ','"}));
  EXPECT_TRUE(
      refuses("x,y,label\n1,2,a\n1,n/a,b\n", {"line 3", "\"n/a\" under \"y\"", "not a number"}));
  EXPECT_TRUE(refuses("x,y,label\n1,2,a\n1,nan,b\n", {"line 3", "not a number"}));
  EXPECT_TRUE(refuses("x,y,label\n1,2,a\n1,1e39,b\n", {"line 3", "too large"}));
  EXPECT_TRUE(refuses("x,y,label\n1,2,a\n1,,b\n", {"line 3", "nothing under \"y\""}));
  EXPECT_TRUE(refuses("x,y,label\n1,2,a\n1,2,\n", {"line 3", "nothing under \"label\""}));
  EXPECT_TRUE(refuses("x,y,label\n1,2,a\n1,2,5,b\n", {"line 3", "4 cells", "header has 3"}));
  EXPECT_TRUE(refuses("x,y,label\n1,2,a\n1,2\n", {"line 3", "2 of the header's 3"}));
  EXPECT_TRUE(refuses("x,label\n1,5,a\n2,5,b\n", {"line 2", "line 1", "decimal commas"}));
  EXPECT_TRUE(refuses("x,label\n1,a\n2,\"b\n3,c\n", {"line 3", "never closed"}));
  EXPECT_TRUE(refuses("x,label\n1,rose\n2,Rose\n", {"line 3", "\"Rose\"", "line 2 has \"rose\""}));
  EXPECT_TRUE(refuses("x,label\n1,ros\u00e9\n2,rose\u0301.\n", {"line 3", "Unicode form"}));
  EXPECT_TRUE(refuses("x,label\n1,a\n2,\1\n", {"line 3", "0x01"}));
  EXPECT_TRUE(refuses("x,y\n1,2\n", {"could be the label", "\"x\", \"y\"", ".label = NAME"}));
  EXPECT_TRUE(refuses("x,label\n", {"no rows"}));
  EXPECT_TRUE(refuses("\n,,\n", {"is empty"}));
  EXPECT_TRUE(refuses("PK\3\4", {"Save the sheet as CSV"}));
}

TEST_F(Csv, AnErrorHasAKindASubjectAndTheOptionThatHelps) {
  const std::string file = folder / "a.csv";
  const std::vector<std::tuple<std::string, ErrorKind, std::string, std::string>> cases = {
      {"x,y\n1,2\n", ErrorKind::ambiguous, file, "label"},
      {"id\na\n", ErrorKind::missing_feature, file, "label"},
      {"x;label\n7;a\n1,234;b\n", ErrorKind::ambiguous, file + ": line 3", "decimal_mark"},
      {"x,label\n1,a\n?,b\n", ErrorKind::bad_data, file + ": line 3", "skip_bad_records"},
      {"PK\3\4", ErrorKind::bad_data, file, ""}};
  for (const auto& each : cases) {
    const std::string& text = std::get<0>(each);
    const Error error = error_from([&] { (void)open(text); });
    EXPECT_EQ(std::tuple(text, error.kind(), error.subject(), error.option()), each);
  }
}

TEST_F(Csv, AnOptionSettlesTheDecimalMark) {
  EXPECT_EQ(numbers("x;label\n1,250;b\n", {.decimal_mark = ','}).item(), 1.25);
  EXPECT_EQ(numbers("x;label\n1,250;b\n", {.decimal_mark = '.'}).item(), 1250);
}

TEST_F(Csv, LabelsAreClassesOrQuantitiesAndAreNeverFeatures) {
  const std::string text = "Id,x,sick,Target,site\na7,1,TRUE,10.0,p\nb8,2,false,9.0,q\n";
  const data::TableSet set = open(text, {.keep = {"site"}});
  EXPECT_EQ(set.label_name, "Target");
  EXPECT_EQ(set.classes, (Strings{"9", "10"}));
  EXPECT_EQ(set.columns, (Strings{"x", "sick"}));
  EXPECT_EQ(column(set.dataset, "id"), (Strings{"a7", "b8"}));
  EXPECT_EQ(column(set.dataset, "site"), (Strings{"p", "q"}));
  EXPECT_EQ(open(text, {.keep = {"site"}, .regression = true}).dataset.example(0)["label"],
            Array::scalar(10.f));
  EXPECT_EQ(numbers(text, {.labelled = false, .keep = {"site"}}),
            Array({2, 2}, {1.f, 1.f, 2.f, 0.f}));
  EXPECT_EQ(column(open("x,y\n1,b\n", {.classes = {"a", "b"}}).dataset, "label"), Strings{"1"});
  EXPECT_TRUE(
      fails_with([&] { (void)open(text, {.label = "age"}); }, {"no column \"age\"", "\"sick\""}));
}

TEST_F(Csv, SkippingLeavesOutBadLinesAndCountsThem) {
  const data::TableSet set = open("x,label\n1,a\n?,b\n3\n4,c\n", {.skip_bad_records = true});
  EXPECT_EQ(column(set.dataset, "features"), (Strings{"1", "4"}));
  EXPECT_EQ(column(set.dataset, "id"), (Strings{"0", "3"}));
  EXPECT_EQ(set.classes, (Strings{"a", "c"}));
  EXPECT_EQ(set.dataset.skipped().size(), 2);
}

TEST_F(ImageList, PathsAreFromTheListsFolderAndMayLackFolderAndEnding) {
  write_text(folder / "a/one.png", dot_png(1));
  write_text(folder / "a/two.png", dot_png(2));
  for (const char* text : {"path,label\na/one.png,dog\na/two.png,cat\n",
                           "Breed;File Name\ndog;a\\one.png\ncat;a\\two.png\n",
                           "id,breed\none,dog\ntwo,cat\n", "one.png,dog\ntwo.png,cat\n"}) {
    SCOPED_TRACE(text);
    const data::ImageSet set = data::images(save(text));
    EXPECT_EQ(data::layout_of(folder / "a.csv"), data::Layout::image_list);
    EXPECT_EQ(column(set.dataset, "image"), (Strings{dot_png(1), dot_png(2)}));
    EXPECT_EQ(column(set.dataset, "label"), (Strings{"1", "0"}));
    EXPECT_EQ(set.classes, (Strings{"cat", "dog"}));
  }
}

TEST_F(ImageList, IdsAreAColumnOrElseThePaths) {
  write_text(folder / "x.png", dot_png());
  EXPECT_EQ(column(data::images(save("Image ID,path,y\n7,x.png,a\n")).dataset, "id"), Strings{"7"});
  EXPECT_EQ(column(data::images(save("path\nx.png\n"), {.labelled = false}).dataset, "id"),
            Strings{"x.png"});
  EXPECT_TRUE(
      fails_with([&] { data::images(save("path\nx.png\n")); }, {"no column for the label"}));
}

TEST_F(ImageList, AMissingImageNamesItsLineUpFrontOrIsSkipped) {
  write_text(folder / "x.png", dot_png());
  const std::string list = save("path,label\ngone.png,a\nx.png,b\n");
  EXPECT_TRUE(fails_with([&] { data::images(list); }, {"a.csv: line 2", "\"gone.png\""}));
  const data::ImageSet set = data::images(list, {.skip_bad_records = true});
  EXPECT_EQ(column(set.dataset, "id"), Strings{"x.png"});
  EXPECT_EQ(set.dataset.skipped().size(), 1);
}

}  // namespace
}  // namespace lockstep::test
