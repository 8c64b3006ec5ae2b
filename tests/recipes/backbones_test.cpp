// How the recipe chooses a backbone, its size and its pooling.
#include "lockstep/lockstep.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"
#include "support/timm.hpp"

namespace lockstep::test {
namespace {

using recipes::Options;

/// `photos` has two classes of one image of 100x72 pixels.
class RecipeBackbones : public testing::Test {
 protected:
  RecipeBackbones() {
    for (const int seed : {1, 2}) {
      write_text(dir / fmt::format("photos/{}/1.png", seed),
                 image::encode_png(uniform({100, 72, 3}, seed, 0, 255).cast(u8)));
    }
  }

  void describe_weights(const std::string& architecture) const {
    write_text(dir / "weights/config.json", R"({"architecture": ")" + architecture + R"(",
        "pretrained_cfg": {"mean": [0, 0, 0], "std": [1, 1, 1]}})");
  }

  TempDir dir;
  std::string photos = dir / "photos";
  std::string weights = dir / "weights";
};

TEST_F(RecipeBackbones, WeightsAloneChooseTheModelAndAViTGetsItsTokenAndWholePatches) {
  describe_weights("vit_small_patch14_dinov2");
  const Options settled = recipes::settle(photos, {.weights = weights});
  EXPECT_EQ(settled.model, "vit_small_patch14_dinov2");
  EXPECT_EQ(settled.pool, "token");
  EXPECT_EQ(settled.size, Extent(112, 84));
  EXPECT_EQ(recipes::settle(photos, {.size = 100, .weights = weights}).size, Extent(100));
  EXPECT_EQ(recipes::settle(photos, {.model = "resnet50", .weights = weights}).model, "resnet50");
  std::filesystem::remove(dir / "weights/config.json");
  EXPECT_EQ(recipes::settle(photos, {.weights = weights}).model, "resnet18");
}

TEST_F(RecipeBackbones, OnlyAViTHasAClassToken) {
  const Options options{.model = "convnext_tiny", .pool = "token"};
  const Error error = error_from([&] { recipes::settle(photos, options); });
  EXPECT_EQ(error.kind(), ErrorKind::usage);
  EXPECT_EQ(error.option(), "pool");
}

TEST_F(RecipeBackbones, AHeadTakesWhatTimmsClassifierTakes) {
  const auto head_inputs = [](const std::string& name) {
    return recipes::make_classifier(name, 32, 2).weights()["head/kernel"].shape()[0];
  };
  // Its last map has 576 channels.
  EXPECT_EQ(head_inputs("mobilenetv3_small_100"), 1024);
  const Model vit = recipes::make_classifier("vit_tiny_patch16_224", 32, 2);
  EXPECT_EQ(layer_config(vit.layer("backbone")).take<std::string>("pooling"), "token");
}

TEST_F(RecipeBackbones, AResumedRunKeepsTheScalingOfItsFirstWeights) {
  describe_weights("resnet18");
  write_safetensors(dir / "weights/model.safetensors", timm_resnet18());
  Options options{.size = 8, .weights = weights, .epochs = 2, .freeze_epochs = 2};
  options.out = dir / "run";
  options.verbose = false;
  options.should_suspend = [] { return true; };
  EXPECT_THROW(recipes::train(photos, options), Suspended);
  options.should_suspend = nullptr;
  const Layer backbone = recipes::train(photos, options).model().layer("backbone");
  EXPECT_EQ(layer_config(backbone).take<std::vector<double>>("mean"), std::vector(3, 0.0));
}

}  // namespace
}  // namespace lockstep::test
