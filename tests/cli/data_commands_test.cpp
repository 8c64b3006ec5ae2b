#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

class DataCommands : public Cli {
 protected:
  [[nodiscard]] Outcome data(Words words) const {
    words.insert(words.begin(), "data");
    return lockstep(words);
  }
};

bool holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_F(DataCommands, InspectShowsFeaturesShapesCountsAndClasses) {
  const Array pair({2}, {1.f, 2.f});
  const auto with_box = [&](std::int64_t label, const Array& box) {
    return example_bytes(
        {{"box", box}, {"class", Array::scalar(label)}, {"pic", Array::scalar(stripes(0, 0))}});
  };
  write_text(dir / "a",
             tfrecord_bytes({with_box(7, pair), with_box(3, Array(f32, {4})), with_box(7, pair)}));
  const Outcome json = data({"inspect", at("a"), "--json"});
  for (const char* part : {R"({"layout":"tfrecords","records":3,)",
                           R"("box":{"dtype":"f32","shape":null,"records":3,"length":[2,4]})",
                           R"("class":{"dtype":"i64","shape":[],"records":3,"values":[3,7]})",
                           R"("height":[8,8],"width":[8,8],"channels":[1,1])",
                           R"("label":"class","classes":{"3":1,"7":2})"}) {
    EXPECT_TRUE(holds(json.out, part)) << part << json;
  }
  EXPECT_TRUE(holds(data({"inspect", images}).out, "4  50.0%  across\n"));
  write_text(dir / "t.csv", "x;y;kind\n1,5;2;a\n");
  EXPECT_TRUE(holds(data({"inspect", at("t.csv"), "--json"}).out, R"("columns":["x","y"])"));
  write_text(dir / "b", tfrecord_bytes({example_bytes({{"box", pair}})}));
  EXPECT_TRUE(holds(data({"inspect", at("b")}).out, "box  f32[2]\n"));
}

TEST_F(DataCommands, ThePreviewIsASheetOfWhatTrainingSees) {
  const auto sheet = [&](const std::string& augment) {
    EXPECT_TRUE(ends(data({"inspect", images, "--preview", at("p.png"), "--augment", augment}), 0));
    return image::read(at("p.png"), {.channels = 0});
  };
  const Array plain = sheet("none");
  ASSERT_EQ(plain.shape(), (Shape{4 * 10 - 2, 8 * 10 - 2, 1}));
  const Array last = image::crop(plain, 30, 70, {8, 8});
  const int shade = static_cast<int>(last.at(0));
  EXPECT_EQ(last, image::convert(Array::scalar(stripes(last.at(1) == shade ? 0 : 1, shade)),
                                 {.channels = 0}));
  for (const char* kind : {"flip", "vertical-flip", "crop", "resized-crop", "rotate", "shear",
                           "shift", "zoom", "color", "cutout", "cutmix"}) {
    EXPECT_NE(sheet(kind), plain) << kind;
  }
}

TEST_F(DataCommands, VerifyListsEveryBadRecordAndFails) {
  EXPECT_EQ(data({"verify", images}).out, "records 8\nbad 0\n");
  EXPECT_TRUE(ends(data({"verify", at("images/down")}), 0, {"Checking no labels"}));
  const std::string good = record(stripes(0, 0), 0, "a");
  const std::string file =
      tfrecord_bytes({good, record("junk", 0, "b"), record(stripes(0, 0), -1, "c"), good});
  write_text(dir / "a.tfrec", file.substr(0, file.size() - 9));
  const Outcome outcome = data({"verify", at("a.tfrec"), "--json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "{\"records\": 1, \"bad\": 3}\n");
  for (const char* part :
       {"record 1: these 4 bytes", "record 2 has the label -1", "record 3 at byte"}) {
    EXPECT_TRUE(holds(outcome.err, part)) << outcome;
  }
}

TEST_F(DataCommands, PackKeepsEachImageWithItsIdAndLabel) {
  const Words pack = {"pack", images, "--out", at("packed"), "--shards", "3"};
  EXPECT_EQ(data(pack).out, "records 8\nshards 3\nskipped 0\n");
  const data::ImageSet set = data::images(at("packed"));
  ASSERT_EQ(set.dataset.column("id").elements(), 8);
  for (int i = 0; i < 8; ++i) {
    const Arrays example = set.dataset.example(i);
    const std::string id = example["id"].values<std::string>()[0];
    EXPECT_EQ(example["image"], Array::scalar(read_text(dir / "images" / id)));
    EXPECT_TRUE(id.starts_with(set.classes[static_cast<int>(example["label"].item())] + "/"));
  }
  EXPECT_TRUE(ends(data(pack), 1, {"--overwrite"}));

  write_text(dir / "images/down/bad.png", "junk");
  Words again = {"pack", images, "--out", at("packed"), "--overwrite", "--size", "4"};
  EXPECT_TRUE(ends(data(again), 1, {"bad.png"}));
  EXPECT_EQ(std::distance(fs::directory_iterator(dir / "packed"), {}), 3);
  again.emplace_back("--skip-bad-records");
  EXPECT_EQ(data(again).out, "records 8\nshards 1\nskipped 1\n");
  const data::Dataset small = data::images(at("packed")).dataset;
  EXPECT_EQ(small.examples(), 8);
  EXPECT_EQ(image::convert(small.example(0)["image"]).shape(), (Shape{4, 4, 3}));
}

TEST_F(DataCommands, TrainSplitsAListOfImagesAndTakesEveryAugmentation) {
  std::string list = "File;Kind\n";
  for (int i = 0; i < 4; ++i) list += fmt::format("across/{0}.png;a\ndown/{0}.png;d\n", i);
  write_text(dir / "list.csv", list);
  const Outcome outcome = train(
      at("list.csv"),
      {"--val-split", "0.25", "--epochs", "2", "--augment",
       "cutmix,mixup,cutout,color,zoom,shift,shear,rotate,resized_crop,crop,vertical-flip,flip"});
  EXPECT_TRUE(ends(outcome, 0, {"6 images of 2 classes", "--augment flip,vertical-flip,crop,"}));
  EXPECT_TRUE(holds(outcome.out, "val_accuracy"));
  EXPECT_TRUE(ends(train(images, {"--val-split", "20"}), 2, {"--val-split", "0.999"}));
  EXPECT_TRUE(ends(train(images, {"--val-split", "0.2", "--val", images}), 2, {"not both"}));
}

TEST_F(DataCommands, BadRecordsAreSkippedOnlyWhenThatIsAskedFor) {
  write_text(dir / "images/down/bad.png", "junk");
  EXPECT_TRUE(ends(train(images), 1, {"bad.png"}));
  EXPECT_TRUE(ends(train(images, {"--skip-bad-records", "--epochs", "1", "--val", images}), 0,
                   {"Skipped 1 bad record:\n  " + at("images/down/bad.png")}));
  EXPECT_TRUE(
      lockstep({"evaluate", run, images, "--skip-bad-records"}).out.starts_with("examples 8\n"));
}

TEST_F(DataCommands, ARunRemembersTheShapeOfBarePixels) {
  write_text(dir / "raw.tfrec", tfrecord_bytes({record(std::string(64, 'a'), 0, "a"),
                                                record(std::string(64, 'z'), 1, "b")}));
  EXPECT_TRUE(ends(train(at("raw.tfrec"), {"--raw-shape", "8x"}), 2, {"HxW"}));
  EXPECT_TRUE(
      ends(train(at("raw.tfrec"), {"--raw-shape", "4x16", "--epochs", "1"}), 0, {"--size 4x16"}));
  EXPECT_TRUE(ends(lockstep({"evaluate", run, at("raw.tfrec")}), 0));
}

}  // namespace
}  // namespace lockstep::test
