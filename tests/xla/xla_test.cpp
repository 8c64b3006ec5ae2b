// What is particular to XLA. The conformance and replica suites run on it too.
#include <dlfcn.h>

#include <cmath>
#include <regex>

#include "backend/xla/plugins.hpp"
#include "jobs/spy_plugin.hpp"
#include "strategy/compile.hpp"
#include "support/process.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"
#include "xla/setting.hpp"

namespace lockstep::test {
namespace {

using backend::xla::Platform;

const std::string tool = LOCKSTEP_BIN "/lockstep";
const FitOptions quiet{.verbose = false};

const Arrays many_rows = {{"x", Array(f32, {1 << 20, 2})}};

/// For `many_rows`, its product is 4 TiB.
Function too_large_step() {
  return Strategy("xla-cpu").function([](const Tensors& in) -> Tensors {
    const Tensor similarity = matmul(in["x"], transpose(in["x"]));
    return {{"y", matmul(tanh(similarity), in["x"])}};
  });
}

class Xla : public ::testing::Test {
 protected:
  void SetUp() override { LOCKSTEP_NEEDS(LOCKSTEP_HAS_XLA, "XLA: scripts/setup --xla cpu"); }

  /// The text of the one program that `action` compiles.
  std::string text_compiled_by(const std::function<void()>& action) {
    const Setting dump("LOCKSTEP_XLA_DUMP", folder.path());
    action();
    return read_text(*std::filesystem::directory_iterator(folder.path()));
  }

  const TempDir folder;
};

TEST_F(Xla, AModelSavedOnOneBackEndLoadsOnTheOtherAndScoresTheSame) {
  const Strategy strategies[] = {Strategy("xla-cpu:8"), Strategy("cpu")};
  for (const int from : {0, 1}) {
    const Scope saved_on = strategies[from].scope();
    const Model model = smooth_model();
    model.compile(sgd_options());
    model.fit(augmented_pictures(26, 26), quiet);
    model.save(folder.path(), {.overwrite = true});
    const Scope loaded_on = strategies[1 - from].scope();
    const Model loaded = load(folder.path());
    EXPECT_TRUE(values_of(loaded) == values_of(model));
    EXPECT_TRUE(
        near(loaded.predict(pictures(9))["output"], model.predict(pictures(9))["output"], 1e-5));
  }
}

TEST_F(Xla, AutomaticPrecisionIsF32OnTheCpuPlugin) {
  EXPECT_EQ(Strategy("xla-cpu:2", {.precision = MatrixPrecision::automatic}).precision(),
            MatrixPrecision::f32);
}

TEST_F(Xla, AnotherLearningRateOrSeedCompilesNothing) {
  for (const char* name : {"cpu", "xla-cpu:2"}) {
    const Scope scope = Strategy(name).scope();
    const auto train = [](std::uint64_t seed, double rate) {
      const Model model = smooth_model(seed);
      const SGD optimizer({.learning_rate = rate});
      model.compile({.optimizer = optimizer, .loss = CrossEntropy()});
      model.fit(augmented_pictures(8, 8).with_seed(seed), quiet);
      optimizer.set_learning_rate(rate / 2);
      model.fit(augmented_pictures(8, 8), quiet);
      return values_of(model);
    };
    const Arrays first = train(1, 0.1);
    const std::int64_t before = compilations();
    EXPECT_FALSE(train(2, 0.1) == first);
    EXPECT_FALSE(train(1, 0.2) == first);
    EXPECT_EQ(compilations(), before) << name;
  }
}

TEST_F(Xla, EachOpCarriesItsLayerAndTheUsersLineToTheCompiler) {
  const Dense dense(3, {.name = "he\"ad"});
  int line = 0;
  const auto body = [&](const Tensor& x) { return line = __LINE__, dense(x); };
  const Scope scope = Strategy("xla-cpu").scope();
  const std::string text = text_compiled_by([&] { eval(body, Array(f32, {2, 5})); });
  EXPECT_TRUE(std::regex_search(
      text, std::regex(R"(dot_general.*HIGHEST.*loc\("he\\22ad/matmul"\(".*xla_test.cpp":)" +
                       std::to_string(line))))
      << text;
}

TEST_F(Xla, AFailedCheckIsThrownByTheNextReadOrWithinTwoSteps) {
  const Strategy strategy("xla-cpu:2");
  const Variable total("total", Array::scalar(0));
  const Function step = strategy.function([&](const Tensors& in) -> Tensors {
    check(in["x"] > 0, "got {}", in["x"]);
    total.assign(total + in["x"]);
    return {{"total", total.read()}};
  });
  const auto with = [&](int x) { return step({{"x", Array::scalar(x)}})["total"]; };
  const Array before = with(1);
  const Array failed = with(-2);
  EXPECT_EQ(before.item(), 1);
  EXPECT_TRUE(fails_with([&] { (void)failed.item(); }, {"got -2"}));
  EXPECT_TRUE(fails_with([&] { with(-3), (void)total.value(); }, {"got -3"}));
  EXPECT_TRUE(fails_with([&] { with(-4), with(1), with(1); }, {"got -4"}));
  EXPECT_EQ(total.value().item(), 1 - 2 - 3 - 4 + 1 + 1);
}

TEST_F(Xla, AStepTooLargeForTheHostsMemoryIsRefusedBeforeItRuns) {
  const Function step = too_large_step();
  EXPECT_FALSE(step.check(many_rows).fits());
  EXPECT_TRUE(fails_with([&] { step(many_rows); }, {"GB of memory", "a batch of at most"}));
}

TEST_F(Xla, CheckCountsAStepsMemoryAndTrafficAndLeavesTheModelAlone) {
  const Model model = Sequential(input("x", {500}), {Dense(400, {.use_bias = false})});
  model.compile({.optimizer = Adam(), .loss = MeanSquaredError()});
  const Arrays before = values_of(model);
  const Examples examples(Array(f32, {32, 500}), Array(f32, {32, 400}));
  constexpr std::int64_t kernel = 500 * 400 * 4;
  for (const char* name : {"cpu:8", "xla-cpu:8"}) {
    const Footprint footprint = model.check(examples, Strategy(name));
    EXPECT_TRUE(footprint.fits());
    // The kernel, its two moments and its gradient, which may be copied twice on its way.
    EXPECT_GT(footprint.bytes_per_device, 4 * kernel) << name;
    EXPECT_LT(footprint.bytes_per_device, 7 * kernel) << name;
    EXPECT_EQ(footprint.collectives, 1);
    EXPECT_NEAR(footprint.collective_bytes, kernel, 64);
  }
  EXPECT_TRUE(values_of(model) == before);
  EXPECT_EQ(model.strategy().name(), "cpu");
}

/// Runs on the real CPU plugin, through one that counts the calls.
class Spied : public Xla {
 protected:
  void SetUp() override {
    Xla::SetUp();
    if (IsSkipped()) return;
    real_.emplace("LOCKSTEP_SPY_ON", *backend::xla::find_plugin(Platform::cpu));
    spy_.emplace("LOCKSTEP_CPU_PLUGIN", LOCKSTEP_SPY);
    counts = static_cast<SpyCounts*>(dlsym(dlopen(LOCKSTEP_SPY, RTLD_NOW), "spy_counts"));
  }

  SpyCounts* counts = nullptr;

 private:
  std::optional<Setting> real_;
  std::optional<Setting> spy_;
};

TEST_F(Spied, ASteadyStepMovesOnlyTheBatchAndWhatIsReadAndReusesItsVariablesMemory) {
  const Scope scope = Strategy("xla-cpu:8").scope();
  const Variable w("w", uniform({192, 64}, 1));
  const SGD optimizer({.momentum = 0.9});
  const Function step = scope.strategy().function([&](const Tensors& batch) -> Tensors {
    const Tensor y = matmul(reshape(cast(batch["image"], f32) / 255, {-1, 192}), w);
    optimizer.apply_gradients(gradients(mean(square(y)), {w}));
    return {{"loss", mean(square(y))}, {"unread", y}};
  });
  const Arrays batch = pictures(16);
  (void)step(batch)["loss"].item();

  *counts = {};
  const Array loss = step(batch)["loss"];
  EXPECT_EQ(counts->bytes_up, 16 * 8 * 8 * 3);
  EXPECT_EQ(counts->bytes_down, 0);
  EXPECT_GT(loss.item(), 0);
  EXPECT_EQ(counts->bytes_down, 4);
  // The weight, its momentum and the step count, on each device.
  EXPECT_EQ(counts->donated_buffers, 3 * 8);
}

TEST_F(Spied, ADeviceOutOfMemorySaysWhatToDo) {
  const Function step = too_large_step();
  EXPECT_TRUE(
      fails_with([&] { (void)step(many_rows)["y"].at(0); }, {"out of memory", "smaller batch"}));
}

TEST_F(Spied, AHundredStrategiesMakeOneClient) {
  const Variable count("count", Array::scalar(0));
  for (int i = 0; i < 100; ++i) {
    Strategy("xla-cpu:8").function([&](const Tensors&) -> Tensors {
      count.assign(count + 1);
      return {};
    })();
    EXPECT_EQ(Strategy("xla-cpu:" + std::to_string(1 + i % 8)).replicas(), 1 + i % 8);
  }
  EXPECT_EQ(count.value().item(), 100);
  EXPECT_EQ(*static_cast<int*>(dlsym(dlopen(LOCKSTEP_SPY, RTLD_NOW), "spy_clients")), 1);
  EXPECT_TRUE(fails_with([] { Strategy("xla-cpu:9"); }, {"8 such devices", "largest"}));
}

TEST_F(Spied, AMissingBrokenOrTooOldPluginSaysWhatToDo) {
  const auto refused = [](const std::string& plugin, const std::vector<std::string>& parts) {
    const Setting path("LOCKSTEP_CPU_PLUGIN", plugin);
    return fails_with([] { Strategy("xla-cpu"); }, parts);
  };
  // Each is a copy, since a plugin is loaded once for each path.
  const auto posing_as = [&](const std::string& role, const std::vector<std::string>& parts) {
    std::filesystem::copy_file(LOCKSTEP_SPY, folder / role);
    const Setting pose("LOCKSTEP_SPY_POSES_AS", role);
    return refused(folder / role, parts);
  };
  write_text(folder / "cut.so", "\177ELF");
  EXPECT_TRUE(refused(folder / "none.so", {"is not at", "none.so", "pip install xla-cpu-pjrt"}));
  EXPECT_TRUE(refused(folder / "cut.so", {"cannot load", "cut.so", "Install it again"}));
  EXPECT_TRUE(refused(LOCKSTEP_BIN "/../lib/liblockstep.so", {"not a PJRT plugin"}));
  EXPECT_TRUE(posing_as("old", {"too old", "PJRT_Compile", "Upgrade"}));
  EXPECT_TRUE(posing_as("future", {"speaks PJRT 1.", "newer Lockstep"}));
}

TEST_F(Xla, AnAcceleratorThatIsNotThereIsAnErrorAndAutoSaysWhatItChose) {
  if (backend::xla::has_hardware(Platform::gpu) || backend::xla::has_hardware(Platform::tpu)) {
    GTEST_SKIP() << "this test needs a machine without an accelerator";
  }
  EXPECT_TRUE(fails_with([] { Strategy("gpu"); }, {this_line(), "no NVIDIA GPU"}));
  EXPECT_TRUE(fails_with([] { Strategy("tpu"); }, {this_line(), "no TPU"}));
  EXPECT_TRUE(fails_with([] { Strategy("tpu:v9-8"); }, {"v5e-8"}));
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(Strategy("auto").name(), "cpu");
  EXPECT_TRUE(::testing::internal::GetCapturedStderr().starts_with("The strategy auto chose cpu"));
  const Outcome listed = run_process({tool, "devices"});
  EXPECT_TRUE(std::regex_search(
      listed.out,
      std::regex(
          "^cpu +yes.*\nmpi +no.*\n.*\nxla-cpu +yes.*\ngpu +no.*\n.*pip install .jax-cuda12")))
      << listed;

  for (const char* variable : {"TPU_WORKER_HOSTNAMES", "TPU_PROCESS_ADDRESSES"}) {
    const Setting hosts(variable, "first,second");
    EXPECT_TRUE(fails_with([] { Strategy("tpu"); }, {"pod slice", "mpi:tpu"}));
  }
}

}  // namespace
}  // namespace lockstep::test
