#include <cmath>

#include "lockstep/cosine.hpp"
#include "lockstep/delf.hpp"
#include "lockstep/retrieval.hpp"
#include "strategy/compile.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

using retrieval::Descriptors;
using retrieval::Extractor;
using retrieval::LocalFeatures;

/// A new ResNet's blocks are the identity, so a cell of its maps sees only the pixels near it.
Model plain_model(std::int64_t side, const std::string& backbone = "resnet18") {
  return Sequential(
      input("pixels", {side, side, 3}, u8),
      {models::backbone(backbone, {.weights = "none"}), GlobalAveragePool2D(), Dense(2)});
}

Array noise(std::int64_t height, std::int64_t width, std::uint64_t seed = 0) {
  return uniform({height, width, 3}, seed, 0, 256).cast(u8);
}

/// With the ids "0", "1" and so on.
data::ImageSet set_of(const std::vector<Array>& images, data::SourceOptions options = {}) {
  const auto get = [images](std::int64_t i) -> Arrays {
    return {{"image", images[i]}, {"id", Array::scalar(std::to_string(i))}};
  };
  return {data::from_function(std::ssize(images), get, options), {}, {}};
}

TEST(Describe, TakesWhatTheClassifierIsFedOrAnOutputNamedDescriptor) {
  const Symbol x = input("x", {1, 2, 1}, u8);
  const Symbol flat = Flatten()(x);
  const Symbol logits = Dense(3)(flat);
  const data::ImageSet images = {
      data::arrays({{"image", floats({2, 1, 2, 1}, {3, 4, 0, 9}).cast(u8)},
                    {"id", Array({2}, std::vector<std::string>{"p", "q"})},
                    {"label", Array({2}, {1, 0})}}),
      {"27", "1000"},
      "label"};
  const Array expected = floats({2, 2}, {0.6, 0.8, 0, 1});
  for (const Model& model :
       {Model(x, Activation("softmax")(logits)), Model(x, CosineClassifier(3)(flat)),
        Model(x, flat), Model(x, {{"other", Dense(3)(logits)}, {"descriptor", flat}})}) {
    const Descriptors all = retrieval::describe(model, images);
    EXPECT_TRUE(near(all.vectors, expected, 1e-6));
    EXPECT_EQ(all.ids, (std::vector<std::string>{"p", "q"}));
    EXPECT_EQ(all.labels, (std::vector<std::string>{"1000", "27"}));
  }
}

TEST(Extractor, PlacesAFeatureInThePixelsOfTheImageAsItWasGiven) {
  // It is halved to 80x112, where the cell in row 2 and column 3 is centred on x = 48, y = 32.
  Array image({160, 224, 1}, std::vector<std::uint8_t>(160 * 224, 115));
  for (int y = 59; y < 71; ++y)
    std::fill_n(&image.mutable_values<std::uint8_t>()[y * 224 + 91], 12, 255);
  const LocalFeatures features = Extractor(plain_model(96), {.scales = {1}})(image);
  EXPECT_EQ(features.descriptors.shape(), (Shape{5 * 7, 256}));
  EXPECT_EQ(features.positions.row(0), floats({2}, {96.5, 64.5}));
  EXPECT_EQ(features.strides.at(0), 32);
  EXPECT_TRUE(std::ranges::is_sorted(features.scores.values(), std::greater()));
}

TEST(Extractor, CompilesAtMostSevenProgramsForAScaleWhateverTheSizes) {
  const Extractor extract(plain_model(48), {.scales = {1}});
  const std::int64_t before = compilations();
  for (std::int64_t height = 1; height < 200; height += 1 + height / 4) {
    EXPECT_GE(extract(noise(height, 31)).scores.elements(), 4) << height;
  }
  EXPECT_GE(compilations() - before, 2);
  EXPECT_LE(compilations() - before, 7);
}

TEST(Extractor, TakesTheMapAtASixteenthFromAnyBackbone) {
  for (const auto& [backbone, channels] :
       Named<std::int64_t>{{"xception", 728}, {"tf_efficientnet_b0", 112}}) {
    const Extractor extract(plain_model(48, backbone), {.scales = {1}});
    EXPECT_EQ(extract(noise(9, 9)).descriptors.shape(), (Shape{3 * 3, channels})) << backbone;
  }
  EXPECT_TRUE(fails_with([] { Extractor{smooth_model()}; }, {this_line(), "backbone"}));
  EXPECT_TRUE(fails_with([] { Extractor(smooth_model(), {.scales = {0}}); }, {"scale"}));
}

TEST(Extractor, DelfGivesTheSameFeaturesAndDescriptorsOnReplicas) {
  const models::Delf model(input("image", {32, 32, 3}, u8), 2,
                           {.backbone = "resnet18", .weights = "none", .whitening = 8});
  const std::vector images = {noise(40, 40, 1), noise(20, 50, 2), noise(33, 31, 3)};
  const retrieval::ExtractorOptions options{.scales = {1, 2}, .count = 6};
  const Extractor on_one(model, options);
  const std::vector alone = {on_one(images[0]), on_one(images[1]), on_one(images[2])};
  const Array vectors = retrieval::describe(model, set_of(images)).vectors;
  EXPECT_EQ(vectors.shape(), (Shape{3, 8}));

  model.move_to(Strategy("cpu:2"));
  EXPECT_TRUE(
      near(retrieval::describe(model, set_of(images), {.batch_size = 2}).vectors, vectors, 1e-5));
  const std::vector<LocalFeatures> together = Extractor(model, options)(images);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(together[i].descriptors.shape(), (Shape{6, 128}));
    EXPECT_EQ(together[i].positions, alone[i].positions);
    EXPECT_TRUE(near(together[i].descriptors, alone[i].descriptors, 1e-5));
  }
}

TEST(Rerank, LiftsAShiftedViewOfTheQueryPastSkippedImagesAndLeavesTheTail) {
  const Array scene = noise(112, 128);
  const Array view = image::crop(scene, 16, 32, {96, 96});
  const data::ImageSet queries = set_of({image::crop(scene, 0, 0, {96, 96})});
  const data::ImageSet index =
      set_of({noise(96, 96, 1), Array::scalar(std::string("broken")), view, view}, {true});
  const Model model = plain_model(96);
  ASSERT_EQ(retrieval::describe(model, index).ids, (std::vector<std::string>{"0", "2", "3"}));

  const Extractor extract(model, {.scales = {1}});
  const retrieval::VerifyOptions exact{.min_similarity = 0.9999};
  const retrieval::Ranking ranking =
      retrieval::rerank({{{0, 9}, {1, 8}, {2, 7}}}, extract, index, queries,
                        {.count = 2, .inlier_weight = 1, .verify = exact})[0];
  // The view has 4 by 3 cells in common with the query, apart from those on its own border.
  EXPECT_EQ(ranking, (retrieval::Ranking{{1, 8 + 12}, {0, 9}, {2, 7}}));
}

TEST(Files, DescriptorsAndLocalFeaturesComeBackAsTheyWereSaved) {
  const TempDir folder;
  for (const std::vector<std::string>& labels : {std::vector<std::string>{"7", "é"}, {}}) {
    const Descriptors saved{uniform({2, 3}, 1), {"a b\n", ""}, labels, "hash"};
    saved.save(folder / "global");
    const Descriptors loaded = Descriptors::load(folder / "global");
    EXPECT_EQ(std::tie(loaded.vectors, loaded.ids, loaded.labels, loaded.model),
              std::tie(saved.vectors, saved.ids, saved.labels, saved.model));
  }
  const LocalFeatures saved{uniform({2, 2}, 1), uniform({2}, 2), uniform({2}, 3),
                            uniform({2, 5}, 4)};
  saved.save(folder / "local");
  const LocalFeatures loaded = LocalFeatures::load(folder / "local");
  EXPECT_EQ(std::tie(loaded.positions, loaded.strides, loaded.scores, loaded.descriptors),
            std::tie(saved.positions, saved.strides, saved.scores, saved.descriptors));
}

TEST(Files, AnotherFormatOrVersionOrDamageIsRefusedByTheFilesName) {
  const TempDir folder;
  Descriptors{uniform({2, 3}, 1), {"a", "b"}, {}, ""}.save(folder / "good");
  EXPECT_TRUE(fails_with([&] { LocalFeatures::load(folder / "good"); }, {"good", "format"}));
  const Named<Arrays::Entry> changes = {
      {"version 2", {"version", Array::scalar(2)}},
      {"ids are damaged", {"ids/ends", Array({2}, std::vector<std::int64_t>{1, 9})}},
      {"f32[5, 3]", {"vectors", Array(f32, {5, 3})}}};
  for (const auto& [message, change] : changes) {
    Arrays entries = read_safetensors(folder / "good");
    entries.set(change.first, change.second);
    write_safetensors(folder / "changed", entries);
    EXPECT_TRUE(fails_with([&] { Descriptors::load(folder / "changed"); }, {"changed", message}));
  }
}

}  // namespace
}  // namespace lockstep::test
