// Files that earlier versions wrote. They are never made again: a new format gets a new folder.
#include <fmt/format.h>

#include "io/digest.hpp"
#include "lockstep/retrieval.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

// Two epochs of one step, on a weight that began as 0 and whose gradient is always -1. With SGD at
// a rate of 1 and a momentum of 0.5, the steps are 1, 1.5, 1.75 and so on.
TEST(Fixtures, ARunOfVersion1OpensAndResumes) {
  const TempDir run;
  std::filesystem::copy(LOCKSTEP_FIXTURES "/version-1/fit", run.path(),
                        std::filesystem::copy_options::recursive);
  const Model model = load(run.path());
  const Array one({1, 1}, {1.F});
  EXPECT_EQ(model.predict(one).item(), 1 + 1.5);

  model.weights()["dense/kernel"].set_value(Array(f32, {1, 1}));
  model.compile({.optimizer = SGD({.learning_rate = 1, .momentum = 0.5}),
                 .loss = [](const Tensor& y, const Tensor&) { return -y; }});
  const History history =
      model.fit(one, one,
                {.epochs = 3,
                 .callbacks = {CSVLogger(run / "history.csv")},
                 .verbose = false,
                 .checkpoints = {.folder = run / "checkpoints", .settings = {{"recipe", "tiny"}}}});
  EXPECT_EQ(model.predict(one).item(), 1 + 1.5 + 1.75);
  EXPECT_TRUE(history == (History{{{"loss", 0}}, {{"loss", -1}}, {{"loss", -2.5}}}));
  EXPECT_EQ(read_csv(run / "history.csv").size(), 1 + 3);
}

// predicted.safetensors has two examples, and the outputs that the model gave when it was saved.
TEST(Fixtures, EveryKindOfLayerOfVersion1PredictsAsItDid) {
  const std::filesystem::path folder = LOCKSTEP_FIXTURES "/version-1/layers";
  const Model model = load(folder);
  const Arrays then = read_safetensors(folder / "predicted.safetensors");
  const Arrays now = model.predict(then);
  EXPECT_TRUE(near(now["kind"], then["kind"], 1e-5));
  EXPECT_TRUE(near(now["size"], then["size"], 1e-5));
  EXPECT_EQ(model.classes("kind"), (std::vector<std::string>{"dark", "light"}));
  EXPECT_EQ(model.metadata()["note"], "kept");
  EXPECT_FALSE(model.layer("inner").trainable());
}

TEST(Fixtures, EveryKindOfLayerOfVersion1IsSavedAgainToTheSameBytes) {
  const std::filesystem::path folder = LOCKSTEP_FIXTURES "/version-1/layers";
  const TempDir again;
  load(folder).save(again.path());
  EXPECT_EQ(read_text(again / "config.json"), read_text(folder / "config.json"));
  EXPECT_TRUE(read_text(again / "weights.safetensors") ==
              read_text(folder / "weights.safetensors"));
}

TEST(Fixtures, TheKindsOfLayerThatCameInRelease02PredictAsTheyDid) {
  const std::filesystem::path folder = LOCKSTEP_FIXTURES "/release-0.2/layers";
  const Arrays then = read_safetensors(folder / "predicted.safetensors");
  EXPECT_TRUE(near(load(folder).predict(then)["y"], then["y"], 1e-5));
}

// Their weights are too large to keep, so each has its config.json and a digest of its weights'
// paths and shapes.
TEST(Fixtures, EachFamilyOfBackbonesIsStoredAsInRelease02) {
  const std::filesystem::path folder = LOCKSTEP_FIXTURES "/release-0.2/backbones";
  const auto rows = read_csv(folder / "weights.csv");
  ASSERT_EQ(rows.size(), 1 + 8);
  for (const auto& row : std::span(rows).subspan(1)) {
    const TempDir saved;
    const Layer backbone = models::backbone(row[0], {.weights = "none", .pooling = "avg"});
    Sequential(input("image", {64, 64, 3}, u8), {backbone}).save(saved.path());
    io::Digest digest(io::Digest::Kind::sha256);
    for (const auto& [path, value] : read_safetensors(saved / "weights.safetensors")) {
      digest.add(fmt::format("{} {}\n", path, fmt::join(value.shape(), "x")));
    }
    EXPECT_EQ(digest.finish(), row[1]) << row[0];
    EXPECT_EQ(read_text(saved / "config.json"), read_text(folder / (row[0] + ".json")));
  }
}

TEST(Fixtures, DescriptorsAndLocalFeaturesOfVersion1Open) {
  const auto global =
      retrieval::Descriptors::load(LOCKSTEP_FIXTURES "/version-1/descriptors.safetensors");
  EXPECT_EQ(global.vectors, Array({2, 2}, {1.F, 0.F, 0.6F, 0.8F}));
  EXPECT_EQ(global.ids, (std::vector<std::string>{"a.jpg", "b.jpg"}));
  EXPECT_EQ(global.labels, (std::vector<std::string>{"tower", "bridge"}));
  EXPECT_EQ(global.model, std::string(64, 'a'));

  const auto local =
      retrieval::LocalFeatures::load(LOCKSTEP_FIXTURES "/version-1/local-features.safetensors");
  EXPECT_EQ(local.positions, Array({1, 2}, {3.F, 5.F}));
  EXPECT_EQ(local.strides.item(), 16);
  EXPECT_EQ(local.scores.item(), 0.5);
  EXPECT_EQ(local.descriptors, Array({1, 2}, {0.6F, 0.8F}));
}

}  // namespace
}  // namespace lockstep::test
