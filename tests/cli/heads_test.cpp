// Several labels, pooling, losses and weights, averaged predictions, and the export for timm.
#include <cmath>

#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

/// Four records, with the labels "way" and "tone/name".
class CliHeads : public Cli {
 protected:
  CliHeads() {
    Words all;
    for (const int kind : {0, 1}) {
      for (const int shade : {0, 50}) {
        all.push_back(example_bytes(
            {{"img", Array::scalar(stripes(kind, shade))},
             {"id", Array::scalar(fmt::format("{}-{}", kind, shade))},
             {"way", Array::scalar<std::int64_t>(kind == 0 ? 7 : 3)},
             {"tone/name", Array::scalar<std::string>(shade == 0 ? "dark" : "light")}}));
      }
    }
    write_text(records, tfrecord_bytes(all));
  }

  /// Saves a model of 8x8 grey pixels whose second logit is `factor` times the first pixel.
  void save_probe(const std::string& folder, double factor, const Words& classes) const {
    const Sequential model(input("image", {8, 8, 1}, u8), {Flatten(), Dense(2)});
    Array kernel(f32, {64, 2});
    kernel.mutable_values()[1] = static_cast<float>(factor);
    model.weights()["dense/kernel"].set_value(kernel);
    model.set_classes(classes);
    model.save(at(folder));
  }

  std::string records = at("a.tfrec");
};

TEST_F(CliHeads, TrainsScoresAndPredictsAHeadForEachLabel) {
  const Outcome trained =
      train(records, {"--label", "way", "--label", "tone/name", "--val", records, "--epochs", "80",
                      "--loss", "focal", "--optimizer", "Nadam"});
  ASSERT_TRUE(ends(trained, 0, {"4 images of 2 + 2 classes", "--loss focal"}));
  const Outcome scored = lockstep({"evaluate", run, records});
  EXPECT_EQ(number_after("way_accuracy ", scored.out), 1) << scored;
  EXPECT_EQ(number_after("tone/name_macro_f1 ", scored.out), 1);
  EXPECT_EQ(number_after("\nloss ", scored.out), number_after("val_loss ", trained.out));

  ASSERT_TRUE(ends(lockstep({"predict", run, records, "--out", at("p.csv")}), 0));
  EXPECT_EQ(read_text(at("p.csv")),
            "id,way,tone/name\n0-0,7,dark\n0-50,7,light\n1-0,3,dark\n1-50,3,light\n");
  ASSERT_TRUE(
      ends(lockstep({"predict", run, records, "--out", at("p.csv"), "--probabilities"}), 0));
  const std::string table = read_text(at("p.csv"));
  EXPECT_TRUE(table.starts_with("id,way,tone/name,way_3,way_7,tone/name_dark,tone/name_light\n"));
  EXPECT_GT(number_after("\n1-50,3,light,", table), 0.5);
  EXPECT_TRUE(ends(lockstep({"evaluate", run, records, "--label", "id"}), 2, {"way, tone/name"}));
}

TEST_F(CliHeads, ReadsSeveralLabelsFromTheColumnsOfAList) {
  write_text(dir / "list.csv",
             "file,a,b\nimages/across/0.png,x,1\nimages/down/0.png,y,2\nimages/down/1.png,y,3\n");
  EXPECT_TRUE(
      ends(train(at("list.csv"), {"--label", "b,a", "--epochs", "1"}), 0, {"3 + 2 classes"}));
  EXPECT_EQ(load(run).classes("a"), (Words{"x", "y"}));
}

TEST_F(CliHeads, RefusesLabelsAndPoolingThatCannotBeHad) {
  EXPECT_TRUE(ends(train(records, {"--label", "way", "--label", "hue"}), 1, {"no label \"hue\""}));
  EXPECT_TRUE(ends(train(records, {"--label", "way", "--label", "way"}), 2, {"twice"}));
  EXPECT_TRUE(ends(train(images, {"--label", "a", "--label", "b"}), 1, {"one label to an image"}));
  EXPECT_TRUE(ends(train(images, {"--pool", "gem"}), 2, {"--pool needs a backbone"}));
}

TEST_F(CliHeads, BalancedClassWeightsMakeARareClassCountAsMuch) {
  // Equal images cannot be told apart, so the model learns the classes' weighted shares.
  const std::string image = stripes(0, 0);
  write_text(records, tfrecord_bytes({record(image, 0, "a"), record(image, 1, "b"),
                                      record(image, 1, "c"), record(image, 1, "d")}));
  const auto settled_loss = [&](const char* weight) {
    const Outcome outcome = train(records, {"--class-weight", weight, "--epochs", "100",
                                            "--overwrite", "--lr", "0.01", "--val", records});
    EXPECT_TRUE(ends(outcome, 0));
    return number_after("val_loss ", outcome.out);
  };
  EXPECT_NEAR(settled_loss("none"), -0.25 * std::log(0.25) - 0.75 * std::log(0.75), 0.04);
  EXPECT_NEAR(settled_loss("balanced"), std::log(2), 0.04);
}

TEST_F(CliHeads, AveragesProbabilitiesOverFlipsAndRuns) {
  // The first pixel is 0, and in the mirror image 200.
  write_text(dir / "one/a.png", stripes(1, 0));
  save_probe("three", std::log(3) / 200, {"no", "yes"});
  save_probe("nine", std::log(9) / 200, {"no", "yes"});
  save_probe("other", 1, {"yes", "no"});
  const auto predict = [&](const std::string& other) {
    return lockstep({"predict", at("three"), at("one"), "--with", at(other), "--flips",
                     "left-right", "--probabilities", "--out", at("p.csv")});
  };
  ASSERT_TRUE(ends(predict("nine"), 0));
  EXPECT_NEAR(number_after("a.png,yes,", read_text(at("p.csv"))), (0.5 + 0.25 + 0.5 + 0.1) / 4,
              1e-6);
  EXPECT_TRUE(ends(predict("other"), 1, {"other heads or classes"}));
}

TEST_F(CliHeads, TrainsEfficientNetWithGeMAndExportsItForTimm) {
  ASSERT_TRUE(ends(train(images, {"--model", "tf_efficientnet_b0", "--weights", "none", "--pool",
                                  "gem", "--size", "40", "--epochs", "1"}),
                   0, {"--pool gem"}));
  const std::string file = at("timm.safetensors");
  ASSERT_TRUE(ends(lockstep({"export", run, "--format", "timm", "--out", file}), 0,
                   {"timm's tf_efficientnet_b0"}));
  const Arrays entries = read_safetensors(file);
  EXPECT_EQ(entries["classifier.weight"].shape(), (Shape{2, 1280}));
  EXPECT_EQ(entries["blocks.1.0.conv_dw.weight"].shape(), (Shape{96, 1, 3, 3}));
  EXPECT_NE(entries["lockstep.gem.p"].item(), 3);
}

}  // namespace
}  // namespace lockstep::test
