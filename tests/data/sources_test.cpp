#include <sys/resource.h>

#include "data/pictures.hpp"
#include "data/streams.hpp"
#include "lockstep/files.hpp"
#include "lockstep/image.hpp"
#include "lockstep/splits.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

Array integer(std::int64_t value) { return Array::scalar(value); }
Array text(const std::string& value) { return Array::scalar(value); }

class Sources : public ::testing::Test {
 protected:
  void write_records(const std::string& name, const std::vector<Arrays>& examples) const {
    Strings records(examples.size());
    std::ranges::transform(examples, records.begin(), example_bytes);
    write_text(folder / name, tfrecord_bytes(records));
  }

  /// Opens records of these features and an image.
  [[nodiscard]] data::ImageSet open(std::vector<Arrays> examples,
                                    const data::ImageOptions& options = {}) const {
    for (Arrays& example : examples) example.set("pic", text(dot_png()));
    write_records("a.tfrec", examples);
    return data::images(folder / "a.tfrec", options);
  }

  void write_images(const Strings& names) const {
    for (const std::string& name : names) write_text(folder / name, dot_png());
  }

  TempDir folder;
};

using Records = Sources;
using RecordImages = Sources;
using FolderImages = Sources;
using IdxImages = Sources;

TEST_F(Records, AFolderOrAGlobGivesItsShardsInOrder) {
  write_records("part-1", {{{"n", integer(2)}}});
  write_records("part-0", {{{"n", integer(0)}}, {{"n", integer(1)}}});
  write_text(folder / "LICENSE", "MIT\n");
  write_text(folder / "labels.txt", "");
  write_text(folder / "_SUCCESS", "");
  write_text(folder / "._part-0", std::string(20, '\0'));
  for (const fs::path& pattern : {folder.path(), folder / "*", folder / "part-[01]"}) {
    EXPECT_EQ(column(data::tfrecords(pattern), "n"), (Strings{"0", "1", "2"}));
  }
  EXPECT_EQ(data::tfrecords(folder.path()).batch(3).pass(0)[0].describe(2),
            (folder / "part-1: record 0").string());
}

TEST_F(Records, AShardCutOrChangedAtAnyByteIsNeverPassedOver) {
  write_records("good-0", {{{"n", integer(0)}}});
  const std::string whole = read_text(folder / "good-0");
  const auto read = [&] { column(data::tfrecords(folder.path()), "n"); };
  for (std::size_t byte = 0; byte < whole.size(); ++byte) {
    std::string changed = whole;
    changed[byte] ^= 0x40;
    for (const std::string& damaged : {changed, whole.substr(0, byte)}) {
      write_text(folder / "other", damaged);
      EXPECT_TRUE(fails_with(read, {"other: record 0 at byte 0"})) << byte;
    }
  }
  fs::remove(folder / "other");
  write_text(folder / "good-1", "<html>Sign in to download</html>");
  EXPECT_TRUE(fails_with(read, {"good-1: record 0 at byte 0"}));
}

TEST_F(Records, WithSkippingDamageAtAnyByteCostsOneRecordAndIsCounted) {
  write_records("a", {{{"n", integer(0)}}, {{"n", integer(1)}}, {{"n", integer(2)}}});
  const std::string whole = read_text(folder / "a");
  const std::size_t each = whole.size() / 3;
  const auto expect_loss = [&](const std::string& file, const Strings& left, std::size_t record) {
    write_text(folder / "a", file);
    const data::Dataset all = data::tfrecords(folder / "a", {.skip_bad_records = true});
    EXPECT_EQ(column(all.filter([](const Arrays&) { return true; }), "n"), left);
    ASSERT_EQ(all.skipped().size(), 1);
    const std::string place =
        "a: record " + std::to_string(record) + " at byte " + std::to_string(record * each);
    EXPECT_NE(all.skipped()[0].find(place), std::string::npos) << all.skipped()[0];
  };
  for (std::size_t byte = 0; byte < whole.size(); ++byte) {
    std::string changed = whole;
    changed[byte] ^= 0x20;
    Strings left = {"0", "1", "2"};
    left.erase(left.begin() + byte / each);
    expect_loss(changed, left, byte / each);
    left.resize(byte / each);
    if (byte > each && byte % each != 0) expect_loss(whole.substr(0, byte), left, byte / each);
  }
  write_text(folder / "a", whole.substr(0, 20));
  EXPECT_TRUE(fails_with([&] { data::tfrecords(folder / "a", {true}); },
                         {"cut short", "No record is left"}));
}

TEST_F(Records, WhatTheWriterWritesIsTheFormatByteForByte) {
  const Arrays example = {{"box", Array({2}, {0.5f, -1.f})}, {"id", text("x")}, {"n", integer(-3)}};
  RecordWriter writer(folder / "a");
  EXPECT_TRUE(fails_with([&] { writer.close(); }, {"no records"}));
  writer.write(example);
  writer.write(
      {{"i", Array({1, 2}, {7, 8})}, {"u", Array({2}, std::vector<std::uint8_t>{65, 66})}});
  EXPECT_FALSE(fs::exists(folder / "a"));
  writer.close();
  const Arrays stored = {{"i", Array({2}, std::vector<std::int64_t>{7, 8})}, {"u", text("AB")}};
  EXPECT_EQ(read_text(folder / "a"),
            tfrecord_bytes({example_bytes(example), example_bytes(stored)}));
  EXPECT_TRUE(fails_with([&] { writer.write(example); }, {this_line(), "no longer open"}));
}

TEST_F(Records, RawFeaturesGetTheirDtypeAndShapeBack) {
  const auto decode = [](const Array& feature, DType dtype, const Shape& shape) {
    return data::decode_raw("x", dtype, shape)({{"x", feature}})["x"];
  };
  const Array floats = text(little_endian(0x3f800000, 4) + little_endian(0xc0000000, 4));
  EXPECT_EQ(decode(floats, f32, {2, 1}), Array({2, 1}, {1.f, -2.f}));
  EXPECT_EQ(decode(Array({2}, std::vector<std::int64_t>{3, 4}), i32, {1, 2}),
            Array({1, 2}, {3, 4}));
  EXPECT_TRUE(fails_with([&] { decode(floats, f32, {3}); }, {"\"x\" holds 8 bytes", "f32[3]"}));
  EXPECT_TRUE(fails_with([&] { decode(integer(300), u8, {}); }, {"300 does not fit"}));
}

TEST_F(Records, ShardsMayOutnumberFileDescriptors) {
  for (int i = 0; i < 300; ++i) write_records(std::to_string(i), {{{"n", integer(i)}}});
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few{64, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &few);
  EXPECT_EQ(column(data::tfrecords(folder.path()).prefetch({.threads = 2}), "n").size(), 300);
  setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_F(Records, ARecordThatIsNoExampleIsNamed) {
  write_text(folder / "a", tfrecord_bytes({"plain text"}));
  EXPECT_TRUE(fails_with([&] { column(data::tfrecords(folder / "a"), "n"); },
                         {"a: record 0", "not a tf.train.Example"}));
}

TEST_F(Sources, RecordsOneFolderDownArePointedTo) {
  write_text(folder / "notes/a.txt", "a");
  write_records("train/a.tfrec", {{{"pic", text(dot_png())}, {"label", integer(0)}}});
  const Strings words = {"folders of TFRecord files", "such as " + std::string(folder / "train")};
  EXPECT_TRUE(fails_with([&] { data::tfrecords(folder.path()); }, words));
  EXPECT_TRUE(fails_with([&] { data::tfrecords(folder / "*"); }, words));
  EXPECT_TRUE(fails_with([&] { data::images(folder / "*"); }, words));
}

TEST_F(Sources, NothingToReadIsAnErrorUpFront) {
  EXPECT_TRUE(fails_with([&] { data::tfrecords(folder / "gone"); }, {this_line(), "no such file"}));
  EXPECT_TRUE(fails_with([&] { data::tfrecords(folder / "*.tfrec"); }, {"no file matches"}));
  EXPECT_TRUE(fails_with([&] { data::tfrecords(folder.path()); }, {"no TFRecord files"}));
  EXPECT_TRUE(fails_with([&] { data::images(folder / "gone"); }, {this_line(), "no such file"}));
  write_text(folder / "train/a.csv", "a,b\n1,2\n");
  EXPECT_TRUE(fails_with([&] { data::images(folder.path()); }, {"no images", "\"train\""}));
  EXPECT_TRUE(fails_with([&] { data::images(folder / "train/a.csv"); }, {"a.csv is not"}));
}

TEST_F(RecordImages, IntegerLabelsAreInNumericOrder) {
  const data::ImageSet set =
      open({{{"kind", integer(10)}, {"height", integer(1)}, {"id", integer(7)}},
            {{"kind", integer(9)}, {"height", integer(1)}, {"id", integer(5)}}});
  EXPECT_EQ(set.label_name, "kind");
  EXPECT_EQ(set.classes, (Strings{"9", "10"}));
  EXPECT_EQ(set.dataset.example(0),
            (Arrays{{"image", text(dot_png())}, {"id", text("7")}, {"label", Array::scalar(1)}}));
}

TEST_F(RecordImages, TextLabelsAreAlphabeticalAndIdsFallBackToPositions) {
  const data::ImageSet set = open({{{"y", text("dog")}}, {{"y", text("10")}}, {{"y", text("9")}}});
  EXPECT_EQ(set.classes, (Strings{"10", "9", "dog"}));
  EXPECT_EQ(column(set.dataset, "label"), (Strings{"2", "0", "1"}));
  EXPECT_EQ(column(set.dataset, "id"), (Strings{"0", "1", "2"}));
}

TEST_F(RecordImages, AnAmbiguousFeatureMustBeChosen) {
  const Arrays labels{{"a", integer(1)}, {"b", integer(2)}};
  EXPECT_TRUE(fails_with([&] { (void)open({labels}); }, {"\"a\", \"b\"", ".label = NAME"}));
  EXPECT_EQ(open({labels}, {.label = "b"}).classes, Strings{"2"});
  EXPECT_TRUE(
      fails_with([&] { (void)open({labels}, {.label = "c"}); }, {"no label \"c\"", "\"a\""}));
  EXPECT_TRUE(fails_with([&] { (void)open({{{"mask", text(dot_png())}}}); },
                         {"\"mask\", \"pic\"", ".image = NAME"}));
}

TEST_F(RecordImages, TheKindAndTheOptionTellAMissingFeatureFromAnAmbiguousOne) {
  const auto reason = [&](const Arrays& more) {
    const Error error = error_from([&] { (void)open({more}); });
    return std::pair(error.kind(), error.option());
  };
  using Reason = std::pair<ErrorKind, std::string>;
  EXPECT_EQ(reason({}), Reason(ErrorKind::missing_feature, "label"));
  EXPECT_EQ(reason({{"a", integer(1)}, {"b", integer(2)}}), Reason(ErrorKind::ambiguous, "label"));
  EXPECT_EQ(reason({{"mask", text(dot_png())}}), Reason(ErrorKind::ambiguous, "image"));
}

TEST_F(RecordImages, ABadLabelNamesItsRecord) {
  const auto open_after_good = [&](const Arrays& second) {
    return [this, second] { (void)open({{{"y", integer(0)}}, second}, {.classes = {"0", "1"}}); };
  };
  EXPECT_TRUE(
      fails_with(open_after_good({{"y", integer(-1)}}), {"record 1", "-1", "out of range"}));
  EXPECT_TRUE(fails_with(open_after_good({{"y", integer(2)}}), {"record 1", "\"2\"", "not among"}));
  EXPECT_TRUE(fails_with(open_after_good({{"y", Array::scalar(0.5F)}}), {"record 1", "f32[]"}));
  EXPECT_TRUE(fails_with(open_after_good({}), {"record 1", "no label \"y\""}));
}

TEST_F(RecordImages, LabelsAreNeededOnlyWhenAskedFor) {
  EXPECT_TRUE(fails_with([&] { (void)open({{{"id", text("x")}}}); }, {"has no label"}));
  const data::ImageSet set = open({{{"id", text("x")}}}, {.label = "class", .labelled = false});
  EXPECT_EQ(set.dataset.example(0).names(), (Strings{"image", "id"}));
}

TEST_F(RecordImages, ABrokenImageNamesItsRecord) {
  write_records("a.tfrec", {{{"image", text("junk")}, {"label", integer(0)}}});
  const data::Dataset dataset = data::images(folder.path()).dataset.map(image::decode("image"));
  EXPECT_TRUE(fails_with([&] { column(dataset, "id"); }, {"a.tfrec: record 0: ", "not a JPEG"}));
}

TEST_F(RecordImages, BarePixelsTakeTheShapeThatIsStatedOrGiven) {
  const Array pixels({1, 2, 3}, Levels{1, 2, 3, 4, 5, 6});
  const auto first_image = [&](const Arrays& record, const Shape& raw_shape) {
    write_records("a.tfrec", {record});
    return data::images(folder.path(), {.labelled = false, .raw_shape = raw_shape})
        .dataset.example(0)["image"];
  };
  const Array bare = text("\1\2\3\4\5\6");
  EXPECT_EQ(first_image({{"image_raw", bare}, {"height", integer(1)}, {"width", integer(2)}}, {}),
            pixels);
  EXPECT_EQ(first_image({{"img", bare}}, {1, 2, 3}), pixels);
  EXPECT_EQ(first_image({{"pixels", pixels.cast(i64)}}, {1, 2, 3}), pixels);
  EXPECT_TRUE(fails_with([&] { first_image({{"img", bare}}, {2, 2, 3}); },
                         {"record 0", "6 bytes", "u8[2, 2, 3]"}));
  const Array file = text(dot_png());
  EXPECT_EQ(
      first_image(
          {{"img", file}, {"height", integer(1)}, {"width", integer(std::ssize(dot_png()))}}, {}),
      file);
}

TEST_F(RecordImages, KeptFeaturesAreHandedOn) {
  const std::vector<Arrays> records = {{{"label", integer(0)}, {"patient", integer(41)}}};
  EXPECT_EQ(column(open(records, {.keep = {"patient"}}).dataset, "patient"), Strings{"41"});
  EXPECT_TRUE(fails_with([&] { (void)open(records, {.keep = {"age"}}); }, {"no feature \"age\""}));
}

TEST_F(RecordImages, SkippingLeavesOutBadLabelsAndKeepsEachImageWithItsOwn) {
  const data::ImageSet set =
      open({{{"y", integer(-1)}}, {{"y", integer(7)}}, {}, {{"y", integer(5)}}},
           {.skip_bad_records = true});
  EXPECT_EQ(set.classes, (Strings{"5", "7"}));
  EXPECT_EQ(column(set.dataset, "id"), (Strings{"1", "3"}));
  EXPECT_EQ(column(set.dataset, "label"), (Strings{"1", "0"}));
  EXPECT_EQ(set.dataset.skipped().size(), 2);
}

TEST_F(RecordImages, TheLayoutsOfPublicDataAreFound) {
  LOCKSTEP_NEEDS_TEST_DATA();
  const fs::path flowers = data_dir() / "flowers/tfrecords-jpeg-192x192";
  const data::ImageSet val = data::images(flowers / "val");
  EXPECT_EQ(val.dataset.examples(), 401);
  EXPECT_EQ(val.label_name, "class");
  EXPECT_EQ(val.classes, (Strings{"0", "1", "2", "3", "4"}));
  EXPECT_EQ(val.dataset.map(image::decode("image")).example(400)["image"].shape(),
            (Shape{192, 192, 3}));
  EXPECT_TRUE(fails_with([&] { data::images(flowers / "test"); }, {"has no label"}));
  EXPECT_EQ(column(data::images(flowers / "test", {.labelled = false}).dataset, "id"),
            column(data::tfrecords(flowers / "test"), "id"));

  EXPECT_EQ(data::images(data_dir() / "tfrecords/tfx").dataset.examples(), 128);
  const fs::path graphemes = data_dir() / "graphemes/val-674.tfrec";
  EXPECT_TRUE(fails_with([&] { data::images(graphemes); },
                         {"label: \"is_vowel\", \"letter\", \"place\"."}));
  EXPECT_EQ(data::images(graphemes, {.label = "letter"}).classes.size(), 46);
}

TEST_F(FolderImages, ClutterIsPassedOverAndOddNamesWork) {
  write_images({"rose/b.JPG", "rose/deep/a.png", "rose/no-extension", "маки/ü.jpeg", "rose/._b.JPG",
                "rose/Thumbs.db", "__MACOSX/rose/b.JPG", ".cache/a.png", "preview.png"});
  for (const char* name :
       {"LICENSE", "rose/LICENSE", "rose/notes.txt", "docs/a.txt", ".DS_Store"}) {
    write_text(folder / name, "some text");
  }
  fs::create_directory_symlink("..", folder / "rose/deep/loop");
  for (const fs::path& path : {folder.path(), folder / ""}) {
    const data::ImageSet set = data::images(path);
    EXPECT_EQ(set.classes, (Strings{"rose", "маки"}));
    EXPECT_EQ(column(set.dataset, "id"),
              (Strings{"rose/b.JPG", "rose/no-extension", "rose/deep/a.png", "маки/ü.jpeg"}));
    EXPECT_EQ(column(set.dataset, "label"), (Strings{"0", "0", "0", "1"}));
  }
}

TEST_F(FolderImages, AFolderThatLacksAClassKeepsTheTrainingNumbers) {
  write_images({"a/1.png", "c/1.png"});
  const data::ImageSet set = data::images(folder.path(), {.classes = {"c", "b", "a"}});
  EXPECT_EQ(set.classes, (Strings{"c", "b", "a"}));
  EXPECT_EQ(column(set.dataset, "label"), (Strings{"2", "0"}));
  EXPECT_TRUE(fails_with([&] { data::images(folder.path(), {.classes = {"a"}}); },
                         {"c/1.png", "not among"}));
}

TEST_F(FolderImages, LabelsAreKnownAndSplitByWithoutReadingAnImage) {
  write_images({"a/1.png", "a/2.png", "b/1.png", "b/2.png"});
  const data::Dataset dataset = data::images(folder.path()).dataset;
  fs::remove_all(folder / "a");
  EXPECT_EQ(data::split(dataset, 0.5, {.stratify = "label"}).train.column("label"),
            Array({2}, {0, 1}));
}

TEST_F(FolderImages, LooseImagesHaveIdsButNoLabels) {
  write_images({"a.png", "b.png"});
  const auto ids = [](const fs::path& path) {
    return column(data::images(path, {.labelled = false}).dataset, "id");
  };
  EXPECT_EQ(ids(folder.path()), (Strings{"a.png", "b.png"}));
  EXPECT_EQ(ids(folder / "*.png"), (Strings{"a.png", "b.png"}));
  EXPECT_EQ(ids(folder / "b.png"), Strings{"b.png"});
  EXPECT_TRUE(fails_with([&] { data::images(folder.path()); }, {"has no labels"}));
}

TEST_F(FolderImages, ABrokenImageIsReportedByPathWhenItIsRead) {
  write_images({"a/1.png"});
  write_text(folder / "a/2.jpg", "");
  const data::Dataset dataset = data::images(folder.path()).dataset.map(image::decode("image"));
  EXPECT_TRUE(fails_with([&] { column(dataset, "id"); }, {folder / "a/2.jpg: "}));
}

TEST_F(IdxImages, LabelsComeFromTheFileBeside) {
  const fs::path images = folder / "val-images-idx3-ubyte";
  const fs::path labels = folder / "val-labels-idx1-ubyte";
  write_text(images, idx_bytes({2, 1, 2}, "\1\2\3\4"));
  EXPECT_EQ(data::images(images, {.labelled = false}).dataset.examples(), 2);
  EXPECT_TRUE(fails_with([&] { data::images(images); }, {"has no labels"}));
  write_text(labels, idx_bytes({3}, "\1\1\1"));
  EXPECT_TRUE(fails_with([&] { data::images(images); }, {"2 images", "[3]"}));
  EXPECT_TRUE(fails_with([&] { data::images(labels); }, {"Name the image file"}));

  write_text(labels, idx_bytes({2}, "\7\3"));
  const data::ImageSet set = data::images(images);
  EXPECT_EQ(set.classes, (Strings{"3", "7"}));
  EXPECT_EQ(set.dataset.example(1),
            (Arrays{{"image", Array({1, 2, 1}, std::vector<std::uint8_t>{3, 4})},
                    {"id", text("1")},
                    {"label", Array::scalar(0)}}));
}

TEST_F(IdxImages, FashionMnistHasAThousandTestImagesOfEachClass) {
  const fs::path images = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz";
  LOCKSTEP_NEEDS(fs::exists(images), "Debian's dataset-fashion-mnist");
  const data::ImageSet set = data::images(images);
  EXPECT_EQ(set.dataset.example(0)["image"].shape(), (Shape{28, 28, 1}));
  const Strings labels = column(set.dataset, "label");
  ASSERT_EQ(set.classes.size(), 10);
  for (const std::string& name : set.classes) EXPECT_EQ(std::ranges::count(labels, name), 1000);
}

}  // namespace
}  // namespace lockstep::test
