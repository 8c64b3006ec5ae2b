#include <algorithm>
#include <cmath>

#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

/// Suspends at the nth time that it is asked.
Callback suspend_at(int count) {
  return {.should_suspend = [left = std::make_shared<int>(count)] { return --*left == 0; }};
}

std::vector<std::string> files_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

/// Uses all the state that there is: moments, a schedule, accumulation, averages, dropout, mixing,
/// metrics, callbacks that remember, a callback that unfreezes, and two fits in a row.
Trained elaborate_run(const fs::path& folder, const Callback& alarm) {
  const Model model = smooth_model();
  const Callback thaw{.after_epoch = [](FitProgress& at) {
    if (at.epoch == 0) at.model.set_trainable(true);
  }};
  const Monitor never_gains("val_loss", Monitor::Better::lower, 100);
  FitOptions options{.validation = pictures(9),
                     .callbacks = {thaw, ReduceLROnPlateau({never_gains, 2, 0.5}),
                                   EarlyStopping({never_gains, 4}), alarm},
                     .verbose = false,
                     .checkpoints = {.folder = folder, .every_steps = 1000}};
  model.layer("conv").set_trainable(false);
  Trained run;
  for (const int end : {3, 9}) {
    CompileOptions how = sgd_options();
    how.optimizer = Adam({.schedule = cosine_decay(20), .accumulate = 2, .ema_momentum = 0.5});
    how.mix = MixUp();
    model.compile(how);
    options.initial_epoch = static_cast<int>(run.history.size());
    options.epochs = end;
    for (const Scores& scores : model.fit(augmented_pictures(20, 7), options))
      run.history.push_back(scores);
  }
  run.weights = values_of(model);
  return run;
}

TEST(Resuming, FromAnyStepOrValidationBatchEndsWithTheBitsOfAnUnbrokenRun) {
  const Trained unbroken = elaborate_run({}, {});
  ASSERT_EQ(unbroken.history.size(), 5) << "the first epoch is the best, and four more end it";
  // An epoch asks five times: after three steps, and before two validation batches.
  for (int moment = 1; moment <= 25; ++moment) {
    const TempDir folder;
    EXPECT_THROW(elaborate_run(folder.path(), suspend_at(moment)), Suspended);
    for (const char* attempt : {"resumed", "run again when finished"}) {
      const Trained resumed = elaborate_run(folder.path(), {});
      EXPECT_TRUE(resumed.weights == unbroken.weights) << attempt << " after " << moment;
      EXPECT_TRUE(resumed.history == unbroken.history) << attempt << " after " << moment;
    }
  }
}

class Checkpointed : public ::testing::Test {
 protected:
  /// Three epochs of five steps, with a checkpoint after each epoch.
  Model train(const std::vector<Callback>& callbacks = {}, std::int64_t batch = 26) {
    Model model = smooth_model();
    compiled = sgd_options();
    model.compile(compiled);
    model.fit(augmented_pictures(130, batch),
              {.epochs = 3, .callbacks = callbacks, .verbose = false, .checkpoints = settings});
    return model;
  }

  const TempDir folder;
  FitCheckpoints settings{.folder = folder.path()};
  CompileOptions compiled;
};

TEST_F(Checkpointed, ARunBegunOnEightReplicasAgreesOverItsNextTenStepsOnAnotherStrategy) {
  std::vector<std::string> others = {"cpu"};
  if (LOCKSTEP_HAS_XLA) others.emplace_back("xla-cpu:2");
  const Scope scope = Strategy("cpu:8").scope();
  Arrays at_break;
  const Callback remember{.after_epoch = [&](FitProgress& at) {
    if (at.epoch == 0) at_break = values_of(at.model);
  }};
  const Arrays unbroken = values_of(train({remember}));
  for (const std::string& name : others) {
    settings.folder = folder / name;
    EXPECT_THROW(train({suspend_at(5)}), Suspended);
    const Scope resumed = Strategy(name).scope();
    EXPECT_LT(drift(unbroken, values_of(train()), at_break), drift_limit) << name;
  }
}

TEST_F(Checkpointed, OnlyResumingRestoresTheStepCountAndLoadingWeightsDoesNot) {
  train().save(folder / "model");
  const Model resumed =
      train({{.after_step = [](FitProgress&) { ADD_FAILURE() << "it trained again"; }}});
  EXPECT_EQ(compiled.optimizer.steps(), 15);

  const Model loaded = smooth_model();
  const CompileOptions fresh = sgd_options();
  loaded.compile(fresh);
  loaded.load_weights(folder / "model");
  EXPECT_TRUE(values_of(loaded) == values_of(resumed));
  EXPECT_EQ(fresh.optimizer.steps(), 0);
}

TEST_F(Checkpointed, TheLastFewAreKeptAndADamagedOneGivesWayToTheOneBefore) {
  const Arrays unbroken = values_of(train());
  ASSERT_EQ(
      files_in(folder.path()),
      (std::vector<std::string>{"000002.safetensors", "000003.safetensors", "000004.safetensors"}));
  std::string flipped = read_text(folder / "000004.safetensors");
  flipped[flipped.size() - 2000] ^= 1;
  write_text(folder / "000004.safetensors", flipped);
  fs::resize_file(folder / "000003.safetensors", 100);

  int steps = 0;
  ::testing::internal::CaptureStderr();
  EXPECT_TRUE(values_of(train({{.after_step = [&](FitProgress&) { ++steps; }}})) == unbroken);
  const std::string said = ::testing::internal::GetCapturedStderr();
  EXPECT_NE(said.find("000004.safetensors is damaged: its checksum"), std::string::npos) << said;
  EXPECT_NE(said.find("000003.safetensors is damaged"), std::string::npos) << said;
  EXPECT_EQ(steps, 10);

  for (const std::string& name : files_in(folder.path())) fs::resize_file(folder / name, 9);
  EXPECT_TRUE(fails_with([&] { train(); }, {"every checkpoint", "damaged"}));
}

TEST_F(Checkpointed, AnotherSettingBatchSizeOrModelIsRefusedByName) {
  settings.settings = {{"lr", "0.1"}};
  train();
  EXPECT_TRUE(fails_with([&] { train({}, 13); }, {"batch size was 26", "13"}));
  const Model other =
      Sequential(input("image", {8, 8, 3}, u8), {Flatten(), Dense(3, {.name = "head"})});
  other.compile(sgd_options());
  const Arrays before = values_of(other);
  EXPECT_TRUE(fails_with([&] { other.fit(augmented_pictures(130, 26), {.checkpoints = settings}); },
                         {"000004.safetensors", "head/kernel", "f32[192, 3]"}));
  EXPECT_TRUE(values_of(other) == before);
  settings.settings = {{"lr", "0.2"}};
  EXPECT_TRUE(fails_with([&] { train(); }, {"began with lr 0.1", "lr 0.2"}));
}

TEST_F(Checkpointed, ALossThatIsNotFiniteStopsTheRunAtItsStepAndReplacesNoCheckpoint) {
  std::vector<std::string> strategies = {"cpu"};
  if (LOCKSTEP_HAS_XLA) strategies.emplace_back("xla-cpu:2");
  const Callback explode{.before_epoch = [](FitProgress& at) {
    if (at.epoch == 1) at.optimizer.set_learning_rate(1e30);
  }};
  for (const std::string& name : strategies) {
    const Scope scope = Strategy(name).scope();
    settings = {.folder = folder / name, .every_steps = 5, .keep = 1};
    EXPECT_TRUE(fails_with([&] { train({explode}); }, {"step 2 of epoch 2", "the loss is"}));
    ASSERT_EQ(files_in(settings.folder), std::vector<std::string>{"000002.safetensors"});
    EXPECT_EQ(
        read_safetensors(settings.folder / "000002.safetensors")["state/optimizer/steps"].item(),
        5);
  }
}

TEST_F(Checkpointed, ABadValidationExampleDoesNotCostTheEpoch) {
  const Model model = smooth_model();
  model.compile(sgd_options());
  const auto broken =
      data::arrays(pictures(3)).map([](const Arrays&) -> Arrays { throw Error("spoilt."); });
  EXPECT_TRUE(fails_with(
      [&] {
        model.fit(augmented_pictures(130, 26),
                  {.validation = broken, .verbose = false, .checkpoints = settings});
      },
      {"spoilt"}));
  int steps = 0;
  train({{.after_step = [&](FitProgress&) { ++steps; }}});
  EXPECT_EQ(steps, 10);
}

TEST(Checkpoints, ACustomLoopGoesOnWithItsOptimizerMetricVariablesAndRandomStream) {
  const auto loop = [](const fs::path& folder, int end) {
    const Strategy strategy("cpu:2");
    const Variable w("w", Array({3}, {1.F, 2.F, 3.F}));
    const Adam optimizer({.learning_rate = 0.1});
    const Mean losses;
    const RandomStream random(5);
    const Function step = strategy.function([&](const Tensors&) -> Tensors {
      const Tensor loss = sum(square(w - random_normal(random.next_key(), {3})));
      optimizer.apply_gradients(gradients(loss, {w}));
      losses.update(loss);
      return {};
    });
    const Checkpoints checkpoints(
        strategy, folder, {{"w", w}, {"adam", optimizer}, {"loss", losses}, {"random", random}});
    const auto notes = checkpoints.restore();
    for (int done = notes ? static_cast<int>((*notes)["done"].item()) : 0; done < end; ++done)
      step();
    checkpoints.save({{"done", Array::scalar(end)}});
    return std::pair(w.value(), losses.result());
  };
  const TempDir folder;
  const auto halfway = loop(folder / "broken", 3);
  EXPECT_EQ(loop(folder / "broken", 7), loop(folder / "unbroken", 7));
  EXPECT_NE(loop(folder / "broken", 7), halfway);
}

TEST(Checkpoints, RefuseAFolderInUseWeightsThatAreNotFiniteAndAnOptimizerWithoutItsVariables) {
  const TempDir folder;
  const Strategy strategy;
  const Variable w("w", Array::scalar(1.F));
  const Checkpoints first(strategy, folder.path(), {{"w", w}});
  EXPECT_TRUE(
      fails_with([&] { Checkpoints(strategy, folder.path(), {}); }, {this_line(), "in use"}));
  w.set_value(Array::scalar(NAN));
  EXPECT_TRUE(fails_with([&] { first.save(); }, {"\"w\" is no longer finite"}));
  EXPECT_TRUE(files_in(folder.path()).empty());

  const Adam optimizer;
  eval([&](const Tensors&) { return optimizer.apply_gradients({{w, w.read()}}), Tensors(); });
  const Checkpoints second(strategy, folder / "other", {{"adam", optimizer}});
  EXPECT_TRUE(fails_with([&] { second.save(); }, {"\"w\", which is not tracked"}));
}

}  // namespace
}  // namespace lockstep::test
