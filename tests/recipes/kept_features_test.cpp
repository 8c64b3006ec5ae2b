// A frozen backbone without augmentation runs once.
#include "recipes/pretrained_recipe.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

class KeptFeatures : public PretrainedRecipe {
 protected:
  const Options frozen{.augment = {"none"}, .batch = 16, .epochs = 2, .freeze_epochs = 2};
  const Options fast{.preset = "fast", .val = val, .epochs = 2};

  /// What `frozen` asks for, with the backbone run at every step.
  [[nodiscard]] Model fit_whole_model(FitOptions fitting) const {
    Options untrained = frozen;
    untrained.lr = 0;
    const Model model = train(untrained, "untrained").model();
    model.layer("backbone").set_trainable(false);
    model.compile({.optimizer = Adam({.learning_rate = 1e-4, .schedule = cosine_decay(6)}),
                   .loss = CrossEntropy(),
                   .metrics = {Accuracy(), MacroF1()}});
    fitting.epochs = 2;
    const data::Dataset images = data::images(photos).dataset;
    model.fit(images.map(image::decode("image", model.image_format())).shuffle().batch(16),
              fitting);
    return model;
  }

  [[nodiscard]] std::vector<fs::path> feature_files(const std::string& folder = "run") const {
    std::error_code none;
    return {fs::directory_iterator(dir / folder / "features", none), {}};
  }
};

TEST_F(KeptFeatures, TheHeadLearnsWhatItWouldBehindTheBackboneAndTheRunIsOneWholeModel) {
  const Arrays expected = values_of(fit_whole_model({}));
  const Scores scores = train(frozen).scores();
  EXPECT_NE(expected["head/kernel"], values_of(load(dir / "untrained"))["head/kernel"]);
  const Arrays saved = values_of(load(dir / "run"));
  ASSERT_EQ(saved.names(), expected.names());
  for (const auto& [path, value] : expected) EXPECT_TRUE(near(saved[path], value, 1e-6)) << path;
  EXPECT_FALSE(fs::exists(dir / "run/features"));
}

TEST_F(KeptFeatures, ARunWhoseCheckpointsHoldTheWholeModelGoesOnAsItBegan) {
  std::string record = train(frozen, "unbroken").model().metadata()["lockstep.run"];
  record = record.substr(0, record.find(R"(,"scores")")) + R"(,"scores":{}})";
  EXPECT_THROW((void)fit_whole_model({.callbacks = {{.should_suspend = [] { return true; }}},
                                      .checkpoints = {.folder = dir / "run/checkpoints",
                                                      .settings = {{"lockstep.run", record}}}}),
               Suspended);
  log.clear();
  EXPECT_TRUE(near(values_of(train(frozen).model())["head/kernel"],
                   values_of(load(dir / "unbroken"))["head/kernel"], 1e-6));
  EXPECT_EQ(times_logged("Resuming"), 1) << log;
  EXPECT_EQ(times_logged("Running the frozen backbone"), 0) << log;
}

TEST_F(KeptFeatures, AGeMBehindAFrozenBackboneStillLearnsItsExponent) {
  const Model resnet = recipes::make_classifier("resnet18", 32, 2);
  models::export_timm(resnet, dir / "resnet.safetensors");
  Options options = small(frozen);
  options.weights = dir / "resnet.safetensors";
  options.size = 40;
  options.pool = "gem";
  EXPECT_NE(values_of(recipes::train(photos, options).model())["gem/p"].item(), 3);
}

TEST_F(KeptFeatures, ScoresOnThemAreThoseOfTheSavedModelOnAnyNumberOfReplicas) {
  const Scores scores = train(fast).scores();
  EXPECT_EQ(scores["val_accuracy"], 1);
  EXPECT_NEAR(recipes::Run(dir / "run").evaluate(val)["loss"], scores["val_loss"], 1e-5);
  Options split = fast;
  split.running.strategy = "cpu:3";
  EXPECT_NEAR(train(split, "split").scores()["val_loss"], scores["val_loss"], 1e-5);
}

TEST_F(KeptFeatures, FoldsShareOnePassAndPredictAsTheirSavedModelsDo) {
  (void)train({.preset = "fast", .folds = 2, .epochs = 2});
  EXPECT_EQ(times_logged("Running the frozen backbone"), 1) << log;
  const auto rows = read_csv(dir / "run/out_of_fold.csv");
  ASSERT_EQ(rows[0], (Words{"id", "label", "blue", "red", "fold"}));
  const std::vector by_fold = {recipes::Run(dir / "run/fold-1").predict(photos),
                               recipes::Run(dir / "run/fold-2").predict(photos)};
  for (int i = 0; i < 40; ++i) {
    const recipes::Predictions& own = by_fold.at(std::stoi(rows[i + 1][4]) - 1);
    EXPECT_EQ(rows[i + 1][0], own.ids[i]);
    EXPECT_NEAR(std::stod(rows[i + 1][2]), own.probabilities["label"].row(i).at(0), 1e-5);
  }
}

TEST_F(KeptFeatures, AScansTrialsShareOnePass) {
  Options options = small(fast, "scan");
  std::size_t files_made = 0;
  options.should_suspend = [&] {
    for (const fs::path& file : feature_files("scan")) files_made += fs::remove(file) ? 1 : 0;
    return false;
  };
  const tune::Results results = recipes::scan(photos, {{"seed", {1, 2}}, {"batch", {8}}}, options);
  EXPECT_EQ(files_made, 2);
  EXPECT_FALSE(fs::exists(dir / "scan/features"));
  Options alone = fast;
  alone.seed = recipes::Run(dir / "scan/best").options().seed;
  alone.batch = 8;
  EXPECT_EQ(train(alone).scores()["val_loss"], results.best().scores["val_loss"]);
}

TEST_F(KeptFeatures, SuspendedAnywhereAPresetEndsAsAnUnbrokenRun) {
  for (const Options& options : {Options{.preset = "fast", .folds = 2, .epochs = 2},
                                 Options{.preset = "best", .val = val, .epochs = 2}}) {
    fs::remove_all(dir / "run");
    fs::remove_all(dir / "unbroken");
    int suspensions = 0;
    const recipes::Run run = train_in_pieces(options, suspensions);
    EXPECT_GE(suspensions, 5);
    const recipes::Run unbroken = train(options, "unbroken");
    EXPECT_EQ(run.scores(), unbroken.scores());
    EXPECT_TRUE(values_of(run.model()) == values_of(unbroken.model()));
  }
  EXPECT_EQ(times_logged("over 40 images, of which 32 are done"), 2) << log;
}

TEST_F(KeptFeatures, ThoseOfAChangedImageOrInADamagedFileAreMadeAgain) {
  suspend(fast, 0);
  write_text(dir / "photos/blue/003.png", tinted_png(501));
  EXPECT_EQ(train(fast).scores(), train(fast, "unbroken").scores());

  fs::remove_all(dir / "run");
  suspend(fast, 0);
  ASSERT_EQ(feature_files().size(), 1);
  std::string contents = read_text(feature_files()[0]);
  contents[contents.size() / 2] ^= 64;
  write_text(feature_files()[0], contents);
  write_text(dir / "run/features/mine.safetensors", "mine");
  EXPECT_EQ(train(fast).scores(), recipes::Run(dir / "unbroken").scores());
  EXPECT_EQ(times_logged("are made again"), 1) << log;
  EXPECT_EQ(feature_files(), std::vector{dir / "run/features/mine.safetensors"});
}

TEST_F(KeptFeatures, AHeadCannotGoOnBehindOtherWeights) {
  suspend(fast, 4);
  write_pretrained(weights, 1);
  EXPECT_TRUE(fails_with([&] { (void)train(fast); }, {weights, "have changed", ".overwrite"}));
}

TEST_F(KeptFeatures, ABadImageIsNamedOrLeftOut) {
  const Scores clean = train(fast, "clean").scores();
  write_text(dir / "val/red/999.png", tinted_png(0).substr(0, 200));
  EXPECT_TRUE(fails_with([&] { (void)train(fast); }, {"999.png"}));
  Options skipping = fast;
  skipping.data.skip_bad_records = true;
  EXPECT_EQ(train(skipping).scores(), clean);
  EXPECT_EQ(times_logged("Skipped 1 bad record"), 1) << log;
}

}  // namespace
}  // namespace lockstep::test
