// What the presets settle on, and the options that they are made of.
#include <cmath>

#include "data/pictures.hpp"
#include "recipes/pretrained_recipe.hpp"
#include "recipes/sizing.hpp"

namespace lockstep::test {
namespace {

using namespace std::chrono_literals;

class Presets : public PretrainedRecipe {
 protected:
  [[nodiscard]] std::string write_large_photos(Extent size) const {
    for (const int seed : {1, 2}) {
      write_text(dir / fmt::format("large/{}/1.png", seed),
                 image::encode_png(uniform({size.height, size.width, 3}, seed, 0, 255).cast(u8)));
    }
    return dir / "large";
  }

  /// The weights after one step on all the images, or after `options.epochs` of them.
  [[nodiscard]] Arrays stepped(Options options, const std::string& folder) const {
    options.augment = {"none"};
    options.batch = 40;
    options.epochs = options.epochs.value_or(1);
    return values_of(train(options, folder).model());
  }
};

TEST_F(Presets, FastFreezesAViTAndBestThenFineTunesIt) {
  const std::string large = write_large_photos({100, 400});
  const Options fast = recipes::settle(large, {.preset = "fast"});
  EXPECT_EQ(fast.model, "vit_small_patch14_dinov2");
  EXPECT_EQ(fast.size, Extent(5 * 14, 20 * 14));
  EXPECT_EQ(fast.augment, Words{"none"});
  EXPECT_EQ(fast.freeze_epochs, fast.epochs);
  EXPECT_EQ(fast.running.precision, "auto");

  const Options best = recipes::settle(large, {.preset = "Best", .val = large});
  EXPECT_EQ(best.freeze_epochs, 1);
  EXPECT_GT(best.epochs, 1);
  EXPECT_EQ(best.augment, (Words{"flip", "resized-crop"}));
  EXPECT_TRUE(best.layer_decay < 1 && best.label_smoothing > 0 && best.ema > 0 && *best.keep_best);
  EXPECT_FALSE(*recipes::settle(large, {.preset = "best", .folds = 2}).keep_best);

  const Options symbols = recipes::settle(photos, {.preset = "best"});
  EXPECT_EQ(symbols.size, Extent(112));
  EXPECT_EQ(symbols.augment, (Words{"rotate", "shift", "zoom"}));
}

TEST_F(Presets, AnyOptionOverridesThemAndWhatFollowsFromItGivesWayToo) {
  const Options sgd = recipes::settle(photos, {.preset = "best",
                                               .val = val,
                                               .model = "resnet50",
                                               .epochs = 7,
                                               .optimizer = "sgd",
                                               .ema = 0,
                                               .keep_best = false,
                                               .running = {.precision = "f32"}});
  EXPECT_EQ(sgd.size, Extent(128));
  EXPECT_EQ(sgd.epochs, 7);
  EXPECT_EQ(sgd.lr, 0.02);
  EXPECT_EQ(sgd.running.precision, "f32");
  EXPECT_FALSE(sgd.weight_decay || sgd.ema > 0 || *sgd.keep_best);

  EXPECT_EQ(recipes::settle(photos, {.preset = "fast", .epochs = 3}).freeze_epochs, 3);
  EXPECT_EQ(recipes::settle(photos, {.preset = "fast", .weights = weights}).model, "convnext_atto");
  // A head's rate would wreck a backbone.
  EXPECT_LT(recipes::settle(photos, {.preset = "fast", .epochs = 3, .freeze_epochs = 1}).lr, 1e-4);
  // With no fine-tuning, the options are the head's.
  const Options head = recipes::settle(photos, {.preset = "best", .epochs = 1});
  EXPECT_EQ(head.lr, recipes::settle(photos, {.preset = "fast"}).lr);
  EXPECT_EQ(head.augment, Words{"none"});
  for (const char* preset : {"fast", "best"}) {
    EXPECT_EQ(recipes::settle(photos, {.preset = preset, .weights = "none"}).freeze_epochs, 0);
    EXPECT_EQ(recipes::settle(photos, {.preset = preset, .model = "delf"}).freeze_epochs, 0);
  }
}

TEST_F(Presets, ManyGreyThumbnailsAreLearntFromScratch) {
  write_text(dir / "a-images-idx3-ubyte", idx_bytes({20000, 2, 2}, std::string(80000, 'x')));
  write_text(dir / "a-labels-idx1-ubyte", idx_bytes({20000}, std::string(19999, '\0') + '\1'));
  EXPECT_EQ(recipes::settle(dir / "a-images-idx3-ubyte", {.preset = "fast"}).model, "small-cnn");
}

TEST_F(Presets, TheRunRecordsWhatWasSettledAndThatIsTheSameRun) {
  const Options given = small({.preset = "best", .val = val, .epochs = 2});
  const Scores scores = recipes::train(photos, given).scores();
  const Options settled = recipes::settle(photos, given);
  const recipes::Run run(dir / "run");
  EXPECT_EQ(run.options().preset, "best");
  EXPECT_EQ(run.options().ema, settled.ema);
  EXPECT_EQ(run.options().keep_best, true);
  EXPECT_EQ(recipes::train(photos, settled).scores(), scores);
  EXPECT_EQ(times_logged("finished already"), 1);
  EXPECT_EQ(read_csv(dir / "run/history.csv").size(), 1 + 2);
}

TEST_F(Presets, PhotosWithNoPresetAndNoModelGetOneLineAboutThem) {
  const std::string large = write_large_photos(65);
  Options options{.out = dir / "run", .size = 8, .weights = "none", .epochs = 1, .overwrite = true};
  recipes::train(large, options);
  EXPECT_EQ(times_logged(".preset = fast"), 1) << log;
  recipes::train(photos, options);
  options.model = "mlp";
  recipes::train(large, options);
  EXPECT_EQ(times_logged(".preset = fast"), 1) << log;
}

TEST_F(Presets, BestPlansAsManyEpochsAsItsTimeAllows) {
  const Options options = small({.preset = "best", .val = val});
  const auto data = recipes::TrainingData::open(photos, options);
  const recipes::Recipe recipe(options, data);
  // At 1 s an image, an epoch takes 40 + 6 / 3. Features, report and saving take 52 / 3 + 3.
  const auto epochs_in = [&](double planned) {
    return recipes::epochs_that_fit(data, recipe, 1.0, planned / 0.8);
  };
  EXPECT_EQ(epochs_in(1), 1);
  EXPECT_EQ(epochs_in(20 + 3 * 42), 1 + 2);
  EXPECT_EQ(epochs_in(21 + 3 * 42), 1 + 3);
  EXPECT_EQ(epochs_in(1e9), recipe.options.epochs);
}

TEST_F(Presets, ASizedRunKeepsItsEpochsWhateverTheNextTimeLimit) {
  Options options{.preset = "best", .lr = 1e-6, .time_limit = 1ms};
  for (int start = 0; start < 3; ++start) EXPECT_THROW((void)train(options), Suspended);
  EXPECT_GE(times_logged("none for fine-tuning"), 1) << log;
  options.time_limit = 100h;
  EXPECT_EQ(train(options).options().epochs, 1);
  options.time_limit.reset();
  // That rate was meant for fine-tuning.
  EXPECT_GT(train(options).options().lr, 1e-3);
  EXPECT_EQ(times_logged("finished already"), 1);
}

TEST_F(Presets, LabelsAreSmoothedInTrainingAlone) {
  const recipes::Run run =
      train({.val = photos, .augment = {"none"}, .epochs = 1, .lr = 0, .label_smoothing = 0.2});
  const Array chances = run.predict(photos).probabilities["label"];
  double right = 0;
  double wrong = 0;
  for (int i = 0; i < 40; ++i) {
    right -= std::log(chances.row(i).at(i < 20 ? 0 : 1)) / 40;
    wrong -= std::log(chances.row(i).at(i < 20 ? 1 : 0)) / 40;
  }
  EXPECT_NEAR(run.scores()["loss"], 0.9 * right + 0.1 * wrong, 1e-5);
  EXPECT_NEAR(run.scores()["val_loss"], right, 1e-5);
}

TEST_F(Presets, WeightDecayShrinksKernelsAlone) {
  const Arrays start = stepped({.lr = 0}, "start");
  const Arrays plain = stepped({.lr = 0.01, .weight_decay = 0}, "plain");
  const Arrays decayed = stepped({.lr = 0.01, .weight_decay = 20}, "decayed");
  for (const auto& [path, first] : start) {
    const double share = path.ends_with("kernel") ? 0.2 : 0;
    EXPECT_NEAR(decayed[path].at(0), plain[path].at(0) - share * first.at(0), 1e-6) << path;
  }
}

TEST_F(Presets, LayerDecayLowersTheRateFromTheHeadDownToTheStem) {
  const Arrays start = stepped({.lr = 0}, "start");
  const Arrays plain = stepped({.lr = 0.01}, "plain");
  const Arrays decayed = stepped({.lr = 0.01, .layer_decay = 0.9}, "decayed");
  // Its 12 blocks and 3 downsamplings are spread over 12 levels.
  for (const auto& [path, depth] :
       Named<double>{{"head/bias", 0},
                     {"backbone/head.norm/beta", 0},
                     {"backbone/stages.3.blocks.1/layer_scale", 12.0 / 15},
                     {"backbone/stages.0.blocks.0/layer_scale", 12},
                     {"backbone/stem.0/bias", 13}}) {
    const double share =
        (decayed[path].at(0) - start[path].at(0)) / (plain[path].at(0) - start[path].at(0));
    EXPECT_NEAR(share, std::pow(0.9, depth), 1e-4) << path;
  }
}

TEST_F(Presets, EmaSavesTheMovingAverage) {
  const Array first = stepped({.freeze_epochs = 1, .lr = 0.01}, "first")["head/kernel"];
  const Array second = stepped({.epochs = 2, .freeze_epochs = 2, .lr = 0.01}, "two")["head/kernel"];
  const Array average =
      stepped({.epochs = 2, .freeze_epochs = 2, .lr = 0.01, .ema = 0.75}, "run")["head/kernel"];
  for (std::int64_t i = 0; i < average.elements(); ++i) {
    ASSERT_NEAR(average.at(i), 0.75 * first.at(i) + 0.25 * second.at(i), 1e-6);
  }
}

TEST_F(Presets, KeepBestGoesBackToTheHeadWhereFineTuningDoesHarm) {
  const recipes::Run run = train({.preset = "best", .val = val, .epochs = 2, .lr = 10});
  EXPECT_EQ(times_logged("Keeping epoch 1"), 1) << log;
  const recipes::Run head = train({.preset = "best", .val = val, .epochs = 1}, "head");
  EXPECT_EQ(run.scores(), head.scores());
  EXPECT_TRUE(values_of(load(dir / "run")) == values_of(head.model()));
  EXPECT_NE(run.report().find("1 of 2"), std::string::npos);
}

TEST_F(Presets, AControlThatCannotApplyIsRefusedByName) {
  const auto refused = [&](const Options& options) {
    const Error error = error_from([&] { recipes::settle(photos, options); });
    return error.kind() == ErrorKind::usage ? error.option() : "";
  };
  EXPECT_EQ(refused({.preset = "quick"}), "preset");
  EXPECT_EQ(refused({.optimizer = "sgd", .weight_decay = 0.1}), "weight_decay");
  EXPECT_EQ(refused({.model = "small-cnn", .layer_decay = 0.5}), "layer_decay");
  EXPECT_EQ(refused({.loss = "arcface", .label_smoothing = 0.1}), "label_smoothing");
  EXPECT_EQ(refused({.keep_best = true}), "keep_best");
}

}  // namespace
}  // namespace lockstep::test
