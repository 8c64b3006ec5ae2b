#include "io/hub.hpp"
#include "lockstep/lockstep.hpp"
#include "support/timm.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

std::int64_t trainable_count(const Layer& layer) {
  std::int64_t count = 0;
  for (const Variable& variable : layer.trainable_variables()) count += variable.shape().elements();
  return count;
}

TEST(ResNet, HasThePublishedNumberOfWeightsAndAStrideOf32) {
  EXPECT_EQ(trainable_count(models::resnet18({.weights = "none", .include_top = true})), 11689512);
  EXPECT_EQ(trainable_count(models::resnet50({.weights = "none", .include_top = true})), 25557032);
  const Symbol x = input("x", {224, 100, 3}, u8);
  EXPECT_EQ(models::resnet18({.weights = "none"})(x).shape(), (Shape{7, 4, 512}));
  EXPECT_EQ(models::resnet50({.weights = "none"})(x).shape(), (Shape{7, 4, 2048}));
}

TEST(ResNet, ScalesGreyOrColourPixelsItselfUnlessTheyAreNormalized) {
  const Array grey = uniform({1, 8, 8, 1}, 1, 0, 255).cast(u8);
  std::vector<double> colour;
  std::vector<double> normalized;
  for (const double level : grey.values<std::uint8_t>()) {
    colour.insert(colour.end(), 3, level);
    normalized.insert(normalized.end(),
                      {(level / 255 - 0.485) / 0.229, (level / 255 - 0.456) / 0.224,
                       (level / 255 - 0.406) / 0.225});
  }
  const Layer scaling = models::resnet18({.weights = "none"});
  const Layer plain = models::resnet18({.weights = "none", .normalized = true});
  const Arrays results = eval([&](const Tensors&) -> Tensors {
    return {{"grey", scaling(constant(grey))},
            {"colour", scaling(constant(floats({1, 8, 8, 3}, colour)))},
            {"normalized", plain(constant(floats({1, 8, 8, 3}, normalized)))}};
  });
  EXPECT_GT(std::ranges::max(results["normalized"].values()), 0.1);
  EXPECT_TRUE(near(results["grey"], results["normalized"], 1e-4));
  EXPECT_TRUE(near(results["colour"], results["normalized"], 1e-4));
}

TEST(Pretrained, WeightsComeFromAPathInPyTorchsLayout) {
  const TempDir dir;
  Arrays stored = timm_resnet18();
  stored.set("layer2.0.downsample.1.running_var", uniform({128}, 4));
  write_safetensors(dir / "model.safetensors", stored);
  const Arrays loaded =
      values_of(models::resnet18({.weights = dir / "model.safetensors", .include_top = true}));
  // Output 5, input 2, row 3, column 4.
  EXPECT_EQ(loaded["conv1/kernel"].at(((3 * 7 + 4) * 3 + 2) * 64 + 5),
            stored["conv1.weight"].at(((5 * 3 + 2) * 7 + 3) * 7 + 4));
  EXPECT_EQ(loaded["fc/kernel"].at(2 * 1000 + 5), stored["fc.weight"].at(5 * 512 + 2));
  EXPECT_EQ(loaded["layer2.0/downsample.1/moving_variance"], uniform({128}, 4));
  // A folder stands for the file in it, and without the top its entries are passed over.
  const Layer from_folder = models::resnet18({.weights = dir.path()});
  EXPECT_EQ(from_folder.weights()["conv1/kernel"].value(), loaded["conv1/kernel"]);
}

TEST(Pretrained, WeightsThatAreMissingOrOfAnotherNetworkAreAnError) {
  const TempDir dir;
  const std::string file = dir / "w.safetensors";
  const models::BackboneOptions options{.weights = file};
  EXPECT_TRUE(fails_with([&] { models::resnet18(options); }, {this_line(), file, "not exist"}));
  const auto open = [&] { models::resnet18(options); };
  write_safetensors(file, {{"conv1.weight", Array(f32, {32, 3, 3, 3})}});
  EXPECT_TRUE(fails_with(open, {file, "\"conv1.weight\"", "[32, 3, 3, 3]", "[64, 3, 7, 7]"}));
  write_safetensors(file, {{"conv1.weight", Array(f32, {64, 3, 7, 7})}});
  EXPECT_TRUE(fails_with(open, {file, "no weight \"bn1.weight\""}));
  // A ResNet-34 holds every entry of a ResNet-18.
  Arrays deeper = timm_resnet18();
  deeper.set("layer1.2.conv1.weight", Array(f32, {64, 64, 3, 3}));
  write_safetensors(file, deeper);
  EXPECT_TRUE(fails_with(open, {file, "no place", "layer1.2.conv1.weight"}));
}

TEST(Pretrained, ResNet18ByNameKnowsADaisy) {
  LOCKSTEP_NEEDS_TEST_DATA();
  std::string cause;
  try {
    io::hub_file("timm/resnet18.a1_in1k", "model.safetensors");
  } catch (const Error& error) {
    cause = error.message();
  }
  LOCKSTEP_NEEDS(cause.empty(), "huggingface.co: " + cause);
  const Sequential model(input("image", {224, 224, 3}, u8),
                         {models::resnet18({.include_top = true})});
  const data::Dataset daisies =
      data::images(data_dir() / "flowers/photos/daisy", {.labelled = false}).dataset;
  int known = 0;
  // ImageNet's class 985 is the daisy.
  for (int i = 0; i < 5; ++i)
    known += model.classify(daisies.example(i)["image"])[0].label == "985";
  EXPECT_GE(known, 3);
}

TEST(SmallCnn, HalvesTheImageUntilItIsAtMostEightPixelsWide) {
  const auto dense_inputs = [](std::int64_t side) {
    const Layer network = models::small_cnn();
    EXPECT_EQ(network(input("x", {side, side, 1}, u8)).shape(), Shape{128});
    return network.weights()["dense/kernel"].shape()[0];
  };
  EXPECT_EQ(dense_inputs(1), 64);
  EXPECT_EQ(dense_inputs(28), 7 * 7 * 64);
  EXPECT_EQ(dense_inputs(65), 5 * 5 * 128);
}

TEST(SmallCnn, HasDropoutAndBatchNormAndSurvivesSaving) {
  const TempDir dir;
  const Model model(input("x", {12, 12, 3}, u8), models::small_cnn());
  const Array images = uniform({4, 12, 12, 3}, 1, 0, 255).cast(u8);
  const auto train = [&](const Tensor& x) { return model(x, training); };
  EXPECT_NE(eval(train, images), eval(train, images));
  EXPECT_NE(values_of(model)["batch_norm/moving_mean"], Array(f32, {32}));
  model.save(dir.path());
  EXPECT_EQ(load(dir.path()).predict(images), model.predict(images));
}

}  // namespace
}  // namespace lockstep::test
