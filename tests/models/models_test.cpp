#include "io/hub.hpp"
#include "lockstep/lockstep.hpp"
#include "support/timm.hpp"
#include "support/tracing.hpp"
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

TEST(Backbones, HaveThePublishedNumbersOfWeights) {
  const Named<std::int64_t> counts = {
      {"Xception", 22855952},          {"efficientnet_b0", 5288548},
      {"efficientnet_b1", 7794184},    {"efficientnet_b2", 9109994},
      {"EfficientNetB3", 12233232},    {"efficientnet_b4", 19341616},
      {"efficientnet_b5", 30389784},   {"efficientnet_b6", 43040704},
      {"tf_efficientnet_b7", 66347960}};
  for (const auto& [name, count] : counts) {
    EXPECT_EQ(trainable_count(models::backbone(name, {.weights = "none", .include_top = true})),
              count)
        << name;
  }
  EXPECT_TRUE(fails_with([] { models::backbone("vgg"); }, {this_line(), "\"xception\""}));
}

/// Features in training mode: with stored statistics, random weights let the signal die out.
Array features_of(const Layer& backbone, const Array& images) {
  return eval([&](const Tensor& x) { return backbone(x, training); }, images);
}

TEST(Xception, ScalesPixelsOfEitherDtypeToPlusOrMinusOneUnlessTheyAreNormalized) {
  // Black and white, so that both ways of scaling give the same bits.
  const Array signs = uniform({2, 9, 9, 1}, 1, 0, 2).cast(u8);
  std::vector<double> levels;
  std::vector<double> normalized;
  for (const double sign : signs.values<std::uint8_t>()) {
    levels.push_back(255 * sign);
    normalized.push_back(2 * sign - 1);
  }
  const Layer scaling = models::xception({.weights = "none"});
  const Layer plain = models::xception({.weights = "none", .normalized = true});
  const Array pixels = floats(signs.shape(), levels);
  // The first BatchNorm's statistics show any scale or shift, which the features would hide.
  const auto seen_by = [](const Layer& backbone, const Array& images) {
    backbone.weights()["bn1/moving_mean"].set_value(Array(f32, {32}));
    features_of(backbone, images);
    return backbone.weights()["bn1/moving_mean"].value();
  };
  const Array expected = seen_by(plain, floats(signs.shape(), normalized));
  EXPECT_GT(std::ranges::max(expected.values()), 1e-3);
  EXPECT_TRUE(near(seen_by(scaling, pixels), expected, 1e-7));
  EXPECT_TRUE(near(seen_by(scaling, pixels.cast(u8)), expected, 1e-7));
}

TEST(EfficientNet, SkipsBlocksAtRandomInTrainingUnlessToldNotTo) {
  const Array images = uniform({4, 16, 16, 3}, 1, 0, 255);
  const Layer usual = models::efficientnet_b0({.weights = "none"});
  EXPECT_NE(features_of(usual, images), features_of(usual, images));
  const Layer whole = models::efficientnet_b0({.weights = "none", .stochastic_depth = 0});
  EXPECT_EQ(features_of(whole, images), features_of(whole, images));
}

TEST(FineTuning, RunsNoBackwardPassThroughAFrozenBackboneAndLeavesItBitForBit) {
  const Layer backbone = models::efficientnet_b0({.weights = "none"});
  const Sequential model(input("x", {16, 16, 1}, u8), {backbone, GeM(), Dense(2)});
  const Arrays rows = {{"x", uniform({2, 16, 16, 1}, 1, 0, 255).cast(u8)},
                       {"y", Array({2}, {0, 1})}};
  const StepBody step = [&](const Tensors& batch) -> Tensors {
    const Tensor loss = mean(cross_entropy(model(batch["x"], training), batch["y"]));
    SGD().apply_gradients(gradients(loss, model.trainable_variables()));
    return {};
  };
  const auto backward_convolutions = [&] {
    const graph::Graph graph = trace(step, rows).graph;
    int count = 0;
    for (graph::Id id = 0; id < graph.size(); ++id) {
      const graph::Op op = graph[id].op;
      count += op == graph::Op::conv_input_grad || op == graph::Op::conv_kernel_grad ? 1 : 0;
    }
    return count;
  };
  // There are 81 convolutions, and the first has no input to train.
  EXPECT_EQ(backward_convolutions(), 2 * 81 - 1);
  backbone.set_trainable(false);
  EXPECT_EQ(backward_convolutions(), 0);
  const Arrays before = values_of(backbone);
  eval(step, rows);
  EXPECT_TRUE(values_of(backbone) == before);
}

TEST(ExportTimm, GivesBackTheEntriesThatWereLoadedWithTheHeadAsTheClassifier) {
  const TempDir dir;
  const Arrays stored = timm_resnet18();
  write_safetensors(dir / "in.safetensors", stored);
  const Symbol x = input("x", {8, 8, 3}, u8);
  const Symbol pooled = GeM()(models::resnet18({.weights = dir / "in.safetensors"})(x));
  const Model model(x, Dense(2, {.name = "head"})(pooled));
  EXPECT_EQ(models::export_timm(model, dir / "out.safetensors"), "resnet18");
  const Arrays exported = read_safetensors(dir / "out.safetensors");
  for (const auto& [name, value] : stored) {
    if (name.ends_with("num_batches_tracked") || name.starts_with("fc.")) continue;
    EXPECT_TRUE(exported[name] == value) << name;
  }
  EXPECT_EQ(exported["fc.weight"].at(512 + 7), values_of(model)["head/kernel"].at(7 * 2 + 1));
  EXPECT_EQ(exported["lockstep.gem.p"].item(), 3);

  const Model two(x, {{"a", Dense(2, {.name = "a"})(pooled)}, {"b", Dense(3)(pooled)}});
  models::export_timm(two, dir / "two.safetensors");
  EXPECT_EQ(read_safetensors(dir / "two.safetensors")["lockstep.a.weight"].shape(),
            (Shape{2, 512}));
  EXPECT_EQ(
      models::resnet18({.weights = dir / "two.safetensors"}).weights()["conv1/kernel"].value(),
      model.weights()["resnet18/conv1/kernel"].value());
  const Sequential bare(x, {Flatten()});
  EXPECT_TRUE(fails_with([&] { models::export_timm(bare, dir / "x"); }, {this_line(), "backbone"}));
}

TEST(Pretrained, EfficientNetTakesItsStyleAndScalingFromTimmsConfigAndASavedModelKeepsThem) {
  const TempDir dir;
  const Layer plain =
      models::efficientnet_b0({.weights = "none", .normalized = true, .tf_style = true});
  EXPECT_EQ(models::export_timm(plain, dir / "model.safetensors"), "tf_efficientnet_b0");
  const auto describe = [&](const std::string& mean) {
    write_text(dir / "config.json", R"({"architecture": "tf_efficientnet_b0", "pretrained_cfg":
        {"std": [0.5, 0.5, 0.5], "mean": )" +
                                        mean + "}}");
  };
  describe("[0.5, 0.5, 0.5]");
  Sequential(input("x", {8, 8, 1}), {models::efficientnet_b0({.weights = dir.path()})})
      .save(dir / "run");
  const Array white = floats({1, 8, 8, 1}, std::vector(64, 255.0));
  const Array expected = eval([&](const Tensor& x) { return plain(x / 255); }, white);
  const Array actual = load(dir / "run").predict(white);
  const std::int64_t peak = std::ranges::max_element(expected.values()) - expected.values().begin();
  EXPECT_NEAR(actual.at(peak) / expected.at(peak), 1, 1e-4);

  const auto open = [&] { models::efficientnet_b0({.weights = dir.path()}); };
  describe("[0, 0]");
  EXPECT_TRUE(fails_with(open, {"config.json", "three finite numbers", "[0, 0]"}));
  describe("]");
  EXPECT_TRUE(fails_with(open, {"config.json", "not timm's description"}));
  std::filesystem::rename(dir / "model.safetensors", dir / "tf_b0.safetensors");
  EXPECT_EQ(models::export_timm(models::efficientnet_b0({.weights = dir / "tf_b0.safetensors"}),
                                dir / "again.safetensors"),
            "tf_efficientnet_b0");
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
