// What holds for every family of backbones. tests/peers/compare_backbones.py holds their numbers
// against timm's.
#include "lockstep/lockstep.hpp"
#include "models/backbone.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"
#include "support/timm.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

/// The trainable numbers and the state_dict entries of timm's network, without its batch counters.
struct Published {
  std::string name;
  std::int64_t parameters;
  std::size_t entries;
};

void PrintTo(const Published& published, std::ostream* out) { *out << published.name; }

using EachBackbone = ::testing::TestWithParam<Published>;

TEST_P(EachBackbone, HasAsManyWeightsAsTimms) {
  const auto& [name, parameters, entries] = GetParam();
  // DINOv2 has no classifier.
  const Layer layer = models::backbone(
      name, {.weights = "none", .include_top = !name.ends_with("dinov2"), .pooling = "auto"});
  std::int64_t count = 0;
  for (const Variable& variable : layer.trainable_variables()) count += variable.shape().elements();
  EXPECT_EQ(count, parameters);
  EXPECT_EQ(layer.weights().size(), entries);
  EXPECT_EQ(models::as_backbone(layer)->timm_architecture(), name);
}

INSTANTIATE_TEST_SUITE_P(, EachBackbone,
                         ::testing::ValuesIn(std::vector<Published>{
                             {"vit_tiny_patch16_224", 5717416, 152},
                             {"vit_small_patch16_224", 22050664, 152},
                             {"vit_base_patch16_224", 86567656, 152},
                             {"vit_small_patch14_dinov2", 22056192, 174},
                             {"vit_base_patch14_dinov2", 86579712, 174},
                             {"convnext_atto", 3695520, 128},
                             {"convnext_femto", 5217784, 128},
                             {"convnext_pico", 9045672, 128},
                             {"convnext_nano", 15593560, 146},
                             {"convnext_tiny", 28589128, 182},
                             {"convnext_small", 50223688, 344},
                             {"convnext_base", 88591464, 344},
                             {"resnet34", 21797672, 182},
                             {"resnet101", 44549160, 522},
                             {"densenet121", 7978856, 606},
                             {"densenet169", 14149480, 846},
                             {"densenet201", 20013928, 1006},
                             {"mobilenetv3_large_100", 5483032, 266},
                             {"mobilenetv3_small_100", 2542856, 210},
                             {"tf_efficientnetv2_s", 21458488, 672},
                             {"tf_efficientnetv2_b0", 7139704, 361}}),
                         [](const auto& each) { return each.param.name; });

Named<Shape> maps_of(const std::string& name) {
  const Layer layer = models::backbone(name, {.weights = "none", .feature_maps = true});
  Named<Shape> shapes;
  for (const auto& [map, symbol] : layer(Named<Symbol>{{"x", input("x", {64, 96, 3}, u8)}})) {
    shapes.set(map, symbol.shape());
  }
  return shapes;
}

TEST(Backbones, GiveTheLastMapAtEachStrideByName) {
  const Named<std::vector<std::int64_t>> channels = {
      {"resnet34", {64, 64, 128, 256, 512}},
      {"densenet121", {64, 256, 512, 1024, 1024}},
      {"mobilenetv3_small_100", {16, 16, 24, 48, 576}},
      {"tf_efficientnetv2_b0", {16, 32, 48, 112, 1280}},
      {"convnext_atto", {40, 80, 160, 320}}};
  for (const auto& [name, widths] : channels) {
    Named<Shape> expected;
    std::int64_t stride = 64 >> widths.size();
    for (const std::int64_t width : widths) {
      expected.set("stride" + std::to_string(stride), {64 / stride, 96 / stride, width});
      stride *= 2;
    }
    EXPECT_TRUE(maps_of(name) == expected) << name;
  }
  const Named<Shape> vit = maps_of("vit_tiny_patch16_224");
  EXPECT_EQ(vit.size(), 13);
  EXPECT_EQ(vit["blocks.11"], (Shape{4, 6, 192}));
  EXPECT_EQ(vit.names().back(), "norm");
}

TEST(Backbones, RefuseAPoolingThatTheyLackAndImagesThatAreTooSmall) {
  const auto make = [](const std::string& pooling, bool maps) {
    models::resnet18({.weights = "none", .pooling = pooling, .feature_maps = maps});
  };
  EXPECT_TRUE(fails_with([&] { make("token", false); }, {"\"token\"", "\"gem\""}));
  EXPECT_TRUE(fails_with([&] { make("avg", true); }, {".feature_maps", ".pooling"}));
  for (const auto& [name, least] :
       Named<std::int64_t>{{"convnext_atto", 32}, {"densenet121", 29}}) {
    const Layer layer = models::backbone(name, {.weights = "none"});
    const Symbol narrow = input("x", {64, least - 1, 3});
    EXPECT_EQ(layer(input("x", {64, least, 3})).shape()[1], 1);
    EXPECT_TRUE(
        fails_with([&] { layer(narrow); }, {this_line(), "at least " + std::to_string(least)}));
  }
}

TEST(ConvNeXt, ExportsByTimmsNamesAndReadsItsExportBack) {
  const TempDir dir;
  const std::string file = dir / "w.safetensors";
  const Symbol x = input("x", {32, 32, 3}, u8);
  const Layer pooled = models::backbone("convnext_atto", {.weights = "none", .pooling = "gem"});
  pooled.weights()["lockstep.gem/p"].set_value(
      floats(pooled.weights()["lockstep.gem/p"].shape(), {2}));
  EXPECT_EQ(models::export_timm(Sequential(x, {pooled, Dense(3)}), file), "convnext_atto");
  const Arrays exported = read_safetensors(file);
  EXPECT_EQ(exported["stages.1.blocks.0.gamma"].shape(), Shape{80});
  EXPECT_EQ(exported["stages.1.blocks.0.mlp.fc1.weight"].shape(), (Shape{320, 80, 1, 1}));
  EXPECT_EQ(exported["stages.1.downsample.1.weight"].shape(), (Shape{80, 40, 2, 2}));
  EXPECT_EQ(exported["head.norm.weight"].shape(), Shape{320});
  EXPECT_EQ(exported["head.fc.weight"].shape(), (Shape{3, 320}));
  EXPECT_TRUE(values_of(models::backbone("convnext_atto", {.weights = file, .pooling = "gem"})) ==
              values_of(pooled));

  // A Dense layer on the bare map is not timm's classifier, which comes after a LayerNorm.
  const Layer bare = models::backbone("convnext_atto", {.weights = file});
  models::export_timm(Sequential(x, {bare, GlobalAveragePool2D(), Dense(3)}), dir / "bare");
  EXPECT_EQ(read_safetensors(dir / "bare")["lockstep.dense.weight"].shape(), (Shape{3, 320}));
}

TEST(MobileNetV3, SurvivesSavingAndStartsGeMAfreshOnWeightsThatLackIt) {
  const TempDir dir;
  const std::string name = "mobilenetv3_small_100";
  const std::string file = dir / "w.safetensors";
  models::export_timm(models::backbone(name, {.weights = "none", .pooling = "avg"}), file);
  EXPECT_EQ(read_safetensors(file)["conv_head.weight"].shape(), (Shape{1024, 576, 1, 1}));
  const Layer layer = models::backbone(name, {.weights = file, .pooling = "gem"});
  EXPECT_EQ(layer.weights()["lockstep.gem/p"].value().item(), 3);
  const Sequential model(input("x", {8, 8, 1}), {layer});
  model.save(dir / "run");
  const Array images = uniform({2, 8, 8, 1}, 1, 0, 255);
  EXPECT_EQ(load(dir / "run").predict(images), model.predict(images));
  const models::BackboneOptions with_top{.weights = file, .include_top = true};
  EXPECT_TRUE(fails_with([&] { models::backbone(name, with_top); }, {file, "no classifier"}));
}

void write_config(const TempDir& dir, const std::string& architecture) {
  write_text(dir / "config.json", R"({"architecture": ")" + architecture + R"(", "pretrained_cfg":
      {"mean": [0.25, 0.5, 0], "std": [0.5, 0.25, 2]}})");
}

TEST(Pretrained, AResNetScalesPixelsAsItsWeightsConfigSaysAndASavedModelKeepsThat) {
  const TempDir dir;
  write_safetensors(dir / "model.safetensors", timm_resnet18());
  write_config(dir, "resnet18");
  const auto first_map = [&](bool normalized) {
    const Layer layer =
        models::resnet18({.weights = dir.path(), .normalized = normalized, .feature_maps = true});
    const Symbol x = input("x", {1, 1, 3});
    return Model(x, layer(Named<Symbol>{{"x", x}})["stride2"]);
  };
  first_map(false).save(dir / "run");
  const Array expected = first_map(true).predict(floats({1, 1, 1, 3}, {1.5, -2, 0.5}));
  EXPECT_GT(std::ranges::max(expected.values()), 1);
  EXPECT_TRUE(near(load(dir / "run").predict(floats({1, 1, 1, 3}, {255, 0, 255})), expected, 1e-5));
}

TEST(Pretrained, WeightsNameTheirBackbone) {
  const TempDir dir;
  const auto name = [&] { return models::backbone_name_for(dir.path()); };
  EXPECT_EQ(error_from(name).kind(), ErrorKind::not_found);
  write_config(dir, "vit_small_patch14_dinov2");
  EXPECT_EQ(name(), "vit_small_patch14_dinov2");
  write_config(dir, "legacy_xception");
  EXPECT_EQ(name(), "xception");
  EXPECT_EQ(models::backbone_name_for("timm/tf_efficientnet_b7.ns_jft_in1k"), "tf_efficientnet_b7");
  write_config(dir, "vgg16");
  EXPECT_TRUE(fails_with(name, {"vgg16", "convnext_tiny"}));
}

}  // namespace
}  // namespace lockstep::test
