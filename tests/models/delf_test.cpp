// scripts/acceptance delf holds the numbers against PyTorch's, and against other strategies'.
#include "lockstep/delf.hpp"

#include <set>

#include "support/records.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

using models::Delf;

Delf small_delf(models::DelfOptions options = {.whitening = 16}) {
  options.backbone = "resnet18";
  options.weights = "none";
  return {input("image", {8, 8, 3}, u8), 3, options};
}

TEST(Delf, HasThePublishedShapesOnResNet50AndLeavesOutWhatIsOptional) {
  const auto shapes_of = [](const Delf& model) {
    std::vector<Shape> shapes;
    (void)eval([&](const Tensors&) -> Tensors {
      const models::DelfOutputs all = model.outputs(full({2, 321, 200, 3}, 0));
      shapes = {all.conv4.shape(), all.global_descriptor.shape(), all.attention.shape(),
                all.local_descriptors.shape(), all.attention_logits.shape()};
      if (all.reconstruction.defined()) shapes.push_back(all.reconstruction.shape());
      return {};
    });
    return shapes;
  };
  const Delf whole(input("image", {321, 321, 3}, u8), 7, {.weights = "none"});
  EXPECT_EQ(shapes_of(whole), (std::vector<Shape>{{2, 21, 13, 1024},
                                                  {2, 512},
                                                  {2, 21, 13, 1},
                                                  {2, 21, 13, 128},
                                                  {2, 7},
                                                  {2, 21, 13, 1024}}));
  EXPECT_EQ(whole.weights()["attention/conv1/kernel"].shape(), (Shape{1, 1, 1024, 512}));
  EXPECT_EQ(
      shapes_of(small_delf({.whitening = 0, .autoencoder = 0})),
      (std::vector<Shape>{{2, 21, 13, 256}, {2, 512}, {2, 21, 13, 1}, {2, 21, 13, 256}, {2, 3}}));
}

TEST(Delf, OnlyTheGlobalLossReachesTheBackbone) {
  const Delf model = small_delf();
  using Names = std::set<std::string>;
  Named<Names> reached;
  (void)eval([&](const Tensors&) -> Tensors {
    const auto losses = model.losses(model.outputs(full({2, 8, 8, 3}, 0)), full({2}, 0, i32));
    for (const auto& [name, loss] : Tensors{{"global", losses.global},
                                            {"attention", losses.attention},
                                            {"reconstruction", losses.reconstruction}}) {
      std::set<std::string> layers;
      for (const Gradient& each : gradients(mean(loss), model.trainable_variables())) {
        layers.insert(each.variable.name().substr(0, each.variable.name().find('/')));
      }
      reached.set(name, layers);
    }
    return {};
  });
  EXPECT_EQ(reached["global"], (Names{"backbone", "pool", "whitening", "head"}));
  EXPECT_EQ(reached["attention"], (Names{"attention", "encoder", "decoder", "attention_head"}));
  EXPECT_EQ(reached["reconstruction"], (Names{"encoder", "decoder"}));
}

TEST(Delf, FitLowersAllThreeLossesAndTheSavedModelIsDelfAgain) {
  const Delf model = small_delf();
  const Arrays examples = pictures(12);
  model.layer("backbone").set_trainable(false);
  model.compile(Adam({.learning_rate = 3e-3}));
  const History history = model.fit(examples, {.epochs = 12, .verbose = false});
  for (const char* score : {"loss", "attention_loss", "reconstruction_loss"}) {
    EXPECT_LT(history.back()[score], history.front()[score]) << score;
  }

  const TempDir folder;
  model.save(folder.path());
  const Delf loaded(load(folder.path()));
  EXPECT_TRUE(values_of(loaded) == values_of(model));
  EXPECT_EQ(loaded.predict(examples["image"]), model.predict(examples["image"]));
}

TEST(Delf, MistakesAreReportedWithTheirFix) {
  const Model plain = small_delf();
  plain.compile({.loss = CrossEntropy()});
  EXPECT_TRUE(fails_with([&] { plain.fit(pictures(2), {.verbose = false}); }, {"Delf::compile"}));
  EXPECT_TRUE(fails_with([] { Delf{smooth_model()}; }, {this_line(), "trained with .model"}));
  const Symbol x = input("image", {8, 8, 3}, u8);
  EXPECT_TRUE(fails_with([&] { Delf(x, 3, {.backbone = "vgg"}); }, {this_line(), "\"resnet18\""}));
  EXPECT_TRUE(fails_with([&] { Delf(x, 3, {.whitening = -1}); }, {this_line(), "whitening"}));
  EXPECT_TRUE(fails_with([&] { Delf(x, 1); }, {this_line(), "two classes"}));
}

TEST(Delf, ItsRecordsReadWithNoOptionsAndSparseIdsAreRenumbered) {
  const TempDir folder;
  const auto text = [](const std::string& value) { return Array::scalar(value); };
  const auto number = [](std::int64_t value) { return Array::scalar(value); };
  int shard = 0;
  for (const std::int64_t landmark : {203092, 27, 1000}) {
    const std::string record =
        example_bytes({{"image/channels", number(3)},
                       {"image/class/label", number(landmark)},
                       {"image/colorspace", text("RGB")},
                       {"image/encoded", text(image::encode_jpeg(Array(u8, {4, 6, 3})))},
                       {"image/format", text("JPEG")},
                       {"image/height", number(4)},
                       {"image/id", text("97c0a12e07ae8dd" + std::to_string(shard))},
                       {"image/width", number(6)}});
    write_text(folder / ("train-0000" + std::to_string(shard++) + "-of-00128"),
               tfrecord_bytes({record}));
  }
  const data::ImageSet set = data::images(folder.path());
  EXPECT_EQ(set.classes, (std::vector<std::string>{"27", "1000", "203092"}));
  EXPECT_EQ(set.dataset.column("label"), Array({3}, {2, 0, 1}));
  EXPECT_EQ(set.dataset.example(1)["id"], text("97c0a12e07ae8dd1"));
}

}  // namespace
}  // namespace lockstep::test
