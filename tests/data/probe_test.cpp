#include "data/sources/probe.hpp"

#include <fmt/core.h>

#include "data/pictures.hpp"
#include "lockstep/table.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using Words = std::vector<std::string>;

class Probing : public testing::Test {
 protected:
  void add_images(const Words& names) const {
    for (const std::string& name : names) write_text(dir / name, dot_png());
  }

  [[nodiscard]] Words classes_of(const std::string& path,
                                 const data::ImageOptions& options = {}) const {
    return data::images(dir / path, options).classes;
  }

  /// The file of the first image, from the folder.
  [[nodiscard]] std::string first_file(const std::string& path,
                                       const data::ImageOptions& options = {}) const {
    const std::filesystem::path file =
        data::images(dir / path, options).dataset.batch(1).pass(0)[0].describe(0);
    return file.lexically_normal().lexically_relative(dir.path());
  }

  TempDir dir;
};

TEST_F(Probing, AClassCalledTrainBesideBusAndCarIsAClass) {
  add_images({"d/train/1.png", "d/bus/1.png", "d/car/1.png"});
  EXPECT_EQ(classes_of("d"), (Words{"bus", "car", "train"}));
  add_images({"d/test tube/1.png"});
  EXPECT_EQ(classes_of("d").size(), 4);
}

TEST_F(Probing, AParentOfSplitsGivesTheOneThatIsWantedAndAGlobAll) {
  add_images({"d/seg_train/seg_train/a/1.png", "d/seg_train/seg_train/b/1.png", "d/Valid/a/2.png",
              "d/seg_test/b/3.png"});
  EXPECT_EQ(classes_of("d"), (Words{"a", "b"}));
  EXPECT_EQ(first_file("d", {.classes = {"a", "b"}}), "d/Valid/a/2.png");
  EXPECT_EQ(data::images(dir / "d", {.labelled = false}).dataset.examples(), 4);
  EXPECT_EQ(classes_of("d/*"), (Words{"Valid", "seg_test", "seg_train"}));
}

TEST_F(Probing, ShardsOfSeveralSplitsAreToldApartAndThoseOfClassesAreNot) {
  const auto add_shard = [&](const std::string& name, std::int64_t label) {
    write_text(dir / name, tfrecord_bytes({example_bytes({{"image", Array::scalar(dot_png())},
                                                          {"label", Array::scalar(label)}})}));
  };
  add_shard("s/train.tfrec", 0);
  add_shard("s/bus.tfrec", 1);
  EXPECT_EQ(classes_of("s"), (Words{"0", "1"}));
  add_shard("t/train00.tfrec", 0);
  add_shard("t/train01.tfrec", 1);
  add_shard("t/validation00.tfrec", 2);
  data::Remarks remarks;
  const data::Probe probe({dir / "t"}, data::Purpose::training, {}, remarks);
  EXPECT_EQ(probe.parts[0].listing.files.size(), 2);
  EXPECT_EQ(probe.validation->listing.files, data::Paths{dir / "t/validation00.tfrec"});
}

TEST_F(Probing, AListOverrulesClassFoldersOnlyByNameAndByALabelThatDiffers) {
  add_images({"d/cat/1.png", "d/dog/2.png", "d/dog/3.png"});
  const auto with_list = [&](const std::string& name, const std::string& column, const char* last) {
    write_text(dir / name,
               fmt::format("file,{}\ncat/1.png,x\ndog/2.png,y\ndog/3.png,{}\n", column, last));
    const Words classes = classes_of("d");
    std::filesystem::remove(dir / name);
    return classes[0];
  };
  EXPECT_EQ(with_list("d/metadata.csv", "label", "x"), "x");
  EXPECT_EQ(with_list("d/metadata.csv", "label", "y"), "cat");
  EXPECT_EQ(with_list("d/metadata.csv", "photographer", "x"), "cat");
  EXPECT_EQ(with_list("d/guesses.csv", "label", "x"), "cat");
}

TEST_F(Probing, IdsThatRecurInEachSplitLeadToTheListsOwn) {
  add_images({"train/0.png", "train/1.png", "test/0.png", "test/1.png"});
  for (const char* name : {"trainLabels.csv", "sample_submission.csv", "ids.csv"}) {
    write_text(dir / name, "id,label\n0,a\n1,b\n");
  }
  EXPECT_EQ(first_file("trainLabels.csv"), "train/0.png");
  EXPECT_EQ(first_file("sample_submission.csv"), "test/0.png");
  EXPECT_TRUE(fails_with([&] { (void)first_file("ids.csv"); }, {"several folders", ".images"}));
  EXPECT_EQ(first_file("ids.csv", {.images = dir / "test"}), "test/0.png");
  EXPECT_TRUE(fails_with([&] { (void)classes_of("test"); }, {"no labels"}));
}

TEST_F(Probing, AListInAFolderOfItsOwnFindsTheImagesBesideThat) {
  add_images({"images/a.png", "images/b.png"});
  write_text(dir / "meta/all.csv", "name,kind,source\na.png,x,web\nb.png,y,web\n");
  EXPECT_EQ(first_file("meta/all.csv", {.ignore = {"source"}}), "images/a.png");
  EXPECT_TRUE(
      fails_with([&] { (void)classes_of("meta/all.csv", {.ignore = {"sauce"}}); }, {"sauce"}));
}

TEST_F(Probing, ClassesWhoseNamesHoldASplitsAreClasses) {
  add_images({"a/bullet_train/1.png", "a/test_tube/1.png", "b/train/images/1.png",
              "b/test_tube/images/1.png", "b/bus/images/1.png"});
  EXPECT_EQ(classes_of("a").size(), 2);
  EXPECT_EQ(classes_of("b").size(), 3);
}

TEST_F(Probing, SplitsWithNoneForTrainingAreNoClasses) {
  add_images({"d/valid/a/1.png", "d/valid/b/1.png", "d/test/a/1.png"});
  EXPECT_TRUE(fails_with([&] { (void)classes_of("d"); }, {"none of them is for training"}));
}

TEST_F(Probing, AListsOwnSplitComesBeforeImagesAndAnotherFolderGetsNoneOfItsLabels) {
  add_images({"images/0.png", "images/1.png", "test_pics/0.png", "test_pics/1.png", "new/0.png",
              "new/1.png"});
  for (const char* name : {"train.csv", "sample_submission.csv"}) {
    write_text(dir / name, "file,label\n0.png,a\n1.png,b\n");
  }
  EXPECT_EQ(first_file("sample_submission.csv"), "test_pics/0.png");
  EXPECT_EQ(classes_of("images"), (Words{"a", "b"}));
  EXPECT_TRUE(fails_with([&] { (void)classes_of("new"); }, {"no labels"}));
}

TEST_F(Probing, ListsOfSplitsDecideWhichImagesOfClassFoldersAreForTraining) {
  add_images({"d/a/1.png", "d/a/2.png", "d/b/1.png"});
  write_text(dir / "d/train.csv", "file,label\na/1.png,a\nb/1.png,b\n");
  write_text(dir / "d/test.csv", "file,label\na/2.png,a\n");
  EXPECT_EQ(data::images(dir / "d").dataset.examples(), 2);
}

TEST_F(Probing, ATableStaysOneBesideNumberedPictures) {
  add_images({"plots/0.png", "plots/1.png"});
  write_text(dir / "t.csv", "id,NO,y,label\n0,40,1,a\n1,17,2,b\n");
  EXPECT_EQ(data::layout_of(dir / "t.csv"), data::Layout::table);
  EXPECT_EQ(data::table(dir / "t.csv").columns, (Words{"NO", "y"}));
}

TEST_F(Probing, TwoLikelyListsAreBothNamed) {
  add_images({"d/images/a.png", "d/images/b.png"});
  for (const char* name : {"d/train_v1.csv", "d/train_v2.csv"}) {
    write_text(dir / name, "file,label\na.png,x\nb.png,y\n");
  }
  EXPECT_TRUE(fails_with([&] { (void)classes_of("d"); }, {"train_v1.csv", "train_v2.csv"}));
}

TEST_F(Probing, HashFoldersAreNoClassesButDigitsAre) {
  add_images({"h/3/3fa0c1d2.png", "h/b/b0a1c2d3.png", "m/0/00000012.png", "m/1/10000013.png"});
  EXPECT_TRUE(fails_with([&] { (void)classes_of("h"); }, {"no classes", "h/*"}));
  EXPECT_EQ(classes_of("m"), (Words{"0", "1"}));
}

TEST_F(Probing, ListsWithSpacesAndJsonLinesKeepTheirLineNumbers) {
  add_images({"my photo.png", "b.png"});
  write_text(dir / "a.txt", "my photo.png red fox\r\n\r\nb.png owl\r\n");
  EXPECT_EQ(classes_of("a.txt"), (Words{"owl", "red fox"}));
  write_text(dir / "a.txt", "b.png 0\nb.png 1\nc.png 1\n");
  EXPECT_TRUE(fails_with([&] { (void)classes_of("a.txt"); }, {"line 3", "c.png"}));
  write_text(dir / "a.jsonl", "{\"file\": \"b.png\", \"label\": 1}\n{\"file\": \"b.png\"}\n");
  EXPECT_TRUE(fails_with([&] { (void)classes_of("a.jsonl"); }, {"line 2", "label"}));
  write_text(dir / "a.jsonl", "{\"file\": \"b.png\", \"label\": 1}\n{\"file\"\n");
  EXPECT_TRUE(fails_with([&] { (void)classes_of("a.jsonl"); }, {"line 2", "JSON"}));
}

TEST_F(Probing, ColumnsOfFlagsAreOneLabelOnlyIfEachRowHasOne) {
  add_images({"a.png", "b.png"});
  write_text(dir / "a.csv", "file,owl,fox\na.png,1.0,0.0\nb.png,0.0,1.0\n");
  EXPECT_EQ(data::images(dir / "a.csv").dataset.column("label"), Array({2}, {1, 0}));
  write_text(dir / "a.csv", "file,owl,fox\na.png,1,0\nb.png,1,1\n");
  EXPECT_TRUE(fails_with([&] { (void)classes_of("a.csv"); }, {"line 3 has 2", "multi-label"}));
}

TEST_F(Probing, ATableLeavesOutRowNumbersAndWhatIsIgnored) {
  write_text(dir / "t.csv", "index,Unnamed: 0,no,a,b,label\n7,0,1,1,5,x\n3,1,1,2,6,y\n");
  EXPECT_EQ(data::table(dir / "t.csv", {.ignore = {"B"}}).columns, (Words{"no", "a"}));
}

TEST_F(Probing, FormatsThatAreNotReadAreCalledByName) {
  const std::string lists = "\x12\x05\x0a\x03\x0a\x01x";
  for (const auto& [contents, name] : std::vector<std::pair<std::string, std::string>>{
           {std::string("\x93NUMPY\1\0", 8), "NumPy"},
           {std::string("\x89HDF\r\n\x1a\n\0", 9), "HDF5"},
           {std::string(128, '\0') + std::string("DICM\2\0", 6), "DICOM"},
           {"<!DOCTYPE html><p>Sign in</p>", "web page"},
           {tfrecord_bytes({lists}), "SequenceExample"}}) {
    write_text(dir / "file", contents);
    EXPECT_TRUE(fails_with([&] { (void)classes_of("file"); }, {name}));
  }
  write_text(dir / "scans/a/1.npy", "\x93NUMPY");
  EXPECT_TRUE(fails_with([&] { (void)classes_of("scans"); }, {"1.npy", "NumPy"}));
  write_text(dir / "a.tfrec", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(fails_with([&] { (void)classes_of("a.tfrec"); }, {"Git LFS"}));
}

TEST_F(Probing, ARecordsLabelMayBeAWholeFloatOrOneHotButNoFraction) {
  const auto classes_for = [&](const Array& label) {
    write_text(dir / "a.tfrec",
               tfrecord_bytes({example_bytes({{"image", Array::scalar(dot_png())},
                                              {"number", Array::scalar<std::int64_t>(7)},
                                              {"label", label}})}));
    return classes_of("a.tfrec");
  };
  EXPECT_EQ(classes_for(Array::scalar(2.F)), Words{"2"});
  EXPECT_EQ(classes_for(Array({3}, {0.F, 1.F, 0.F})), Words{"1"});
  EXPECT_TRUE(fails_with([&] { classes_for(Array::scalar(2.5F)); }, {"regress"}));
  EXPECT_TRUE(fails_with([&] { classes_for(Array({2}, {1.F, 1.F})); }, {"multi-label"}));
}

}  // namespace
}  // namespace lockstep::test
