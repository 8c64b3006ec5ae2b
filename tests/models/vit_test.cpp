#include <cmath>

#include "lockstep/lockstep.hpp"
#include "support/small_vit.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

Array through(const Layer& layer, const Array& images) {
  return eval([&](const Tensor& x) { return layer(x); }, images);
}

TEST(ViT, TakesAnySizeAndLeavesOutAPartOfAPatch) {
  const Layer vit = small_vit("none");
  const Array images = uniform({2, 9, 5, 3}, 1, 0, 255);
  const Array map = through(vit, images);
  EXPECT_EQ(map.shape(), (Shape{2, 4, 2, 16}));
  const auto cropped = [&](const Tensor& x) { return vit(slice(slice(x, 1, 0, 8), 2, 0, 4)); };
  EXPECT_TRUE(near(eval(cropped, images), map, 1e-5));
  EXPECT_TRUE(fails_with([&] { vit(input("x", {1, 8, 3})); }, {this_line(), "2x2", "1x8"}));
}

TEST(ViT, PoolsToItsClassTokenUnlessToldOtherwise) {
  const Array images = uniform({2, 6, 6, 3}, 1, 0, 255);
  const Array token = through(small_vit("token"), images);
  EXPECT_EQ(token.shape(), (Shape{2, 16}));
  EXPECT_EQ(through(small_vit("auto"), images), token);
  const Layer unpooled = small_vit("none");
  const Array average = eval([&](const Tensor& x) { return mean(unpooled(x), {1, 2}); }, images);
  EXPECT_TRUE(near(through(small_vit("avg"), images), average, 1e-6));
  EXPECT_FALSE(near(token, average, 0.1));
}

TEST(ViT, TrainsItsPositionsAtAnotherSizeAndSavesAndExportsThemOnTheirOwnGrid) {
  const TempDir dir;
  const Layer vit = small_vit("token", {{"layer_scale", true}});
  const Sequential model(input("x", {8, 4, 3}), {vit, Dense(2)});
  vit.weights()["blocks.0/ls1.gamma"].set_value(uniform({16}, 2, 1, 2));
  const Array before = vit.weights()["pos_embed"].value();
  const Array images = uniform({2, 8, 4, 3}, 1, 0, 255);
  model.compile({.optimizer = Adam(), .loss = CrossEntropy()});
  model.fit(Arrays{{"x", images}, {"label", Array({2}, {0, 1})}}, {.verbose = false});
  const Array after = vit.weights()["pos_embed"].value();
  ASSERT_EQ(after.shape(), (Shape{1, 1 + 3 * 3, 16}));
  for (std::int64_t i = 0; i < after.elements(); i += 16) EXPECT_NE(after.at(i), before.at(i)) << i;

  model.save(dir / "run");
  EXPECT_EQ(load(dir / "run").predict(images), model.predict(images));
  models::export_timm(model, dir / "timm.safetensors");
  const Arrays exported = read_safetensors(dir / "timm.safetensors");
  EXPECT_EQ(exported["pos_embed"], after);
  EXPECT_EQ(exported["cls_token"].shape(), (Shape{1, 1, 16}));
  EXPECT_EQ(exported["blocks.0.ls1.gamma"].shape(), Shape{16});
  EXPECT_EQ(exported["blocks.1.attn.qkv.weight"].shape(), (Shape{48, 16}));
  EXPECT_EQ(exported["patch_embed.proj.weight"].shape(), (Shape{16, 3, 2, 2}));
  EXPECT_EQ(exported["head.weight"].shape(), (Shape{2, 16}));
}

TEST(ViT, GivesLocalFeaturesAtTheCentresOfItsPatches) {
  const Sequential model(input("image", {8, 8, 3}, u8), {small_vit("token"), CosineClassifier(2)});
  const retrieval::LocalFeatures features =
      retrieval::Extractor(model, {.scales = {1}})(uniform({8, 8, 3}, 1, 0, 255).cast(u8));
  EXPECT_EQ(features.descriptors.shape(), (Shape{4 * 4, 16}));
  for (const float place : features.positions.values()) EXPECT_EQ(std::fmod(place, 2), 0.5);
}

}  // namespace
}  // namespace lockstep::test
