// XLA's real compiler for NVIDIA's GPUs, which needs neither a card nor a driver.
#include <fmt/core.h>

#include <regex>

#include "backend/xla/plugins.hpp"
#include "lockstep/delf.hpp"
#include "support/process.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"
#include "xla/setting.hpp"

namespace lockstep::test {
namespace {

class GpuTarget : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!LOCKSTEP_HAS_XLA || !backend::xla::find_plugin(backend::xla::Platform::gpu)) {
      GTEST_SKIP() << "this test needs XLA's CUDA plugin: scripts/setup --xla cuda-compiler";
    }
  }

  /// How often a word is in the dumped files whose names end so.
  [[nodiscard]] std::ptrdiff_t in_dump(std::string_view ending, const std::string& word) const {
    std::string text;
    for (const auto& file : std::filesystem::directory_iterator(folder.path())) {
      if (file.path().string().ends_with(ending)) text += read_text(file);
    }
    const std::regex expression(word);
    return std::distance(std::sregex_iterator(text.begin(), text.end(), expression), {});
  }

  const TempDir folder;
};

TEST_F(GpuTarget, OnTwoHostsEachConvolutionsGradientIsCudnnsOwn) {
  const Sequential model(input("x", {64, 64, 8}),
                         {Conv2D(8, 8, {.stride = 8}), Conv2D(8, 3, {.padding = same}), BatchNorm(),
                          Conv2D(8, 3, {.stride = 2, .padding = same}), MaxPool2D(3, {.stride = 1}),
                          GlobalAveragePool2D()});
  model.compile({.optimizer = SGD(), .loss = MeanSquaredError()});
  const Setting dump("XLA_FLAGS", "--xla_dump_to=" + folder.path().string());
  const Strategy target("gpu:h100-16",
                        {.precision = MatrixPrecision::automatic, .deterministic = true});
  EXPECT_EQ(target.replicas(), 16);
  EXPECT_TRUE(
      model.check(Examples(Array(f32, {32, 64, 64, 8}), Array(f32, {32, 8})), target).fits());

  const auto calls = [&](const std::string& kind) {
    return in_dump("gpu_after_optimizations.txt", "= \\(bf16.*cudnn.conv" + kind);
  };
  EXPECT_EQ(calls("(BiasActivation)?Forward"), 3);
  EXPECT_EQ(calls("BackwardInput"), 2);
  // That of the patches is a matrix product.
  EXPECT_EQ(calls("BackwardFilter"), 2);
  EXPECT_EQ(in_dump("gpu_after_optimizations.txt", " while\\("), 0);
  EXPECT_TRUE(
      fails_with([&] { target.function([](const Tensors& in) { return in; })(pictures(16)); },
                 {"target for check", "use \"gpu\""}));
}

TEST_F(GpuTarget, CheckKnowsEachCardAndHandsOnItsOptions) {
  write_text(folder / "table.csv", "x,label\n1,a\n2,b\n3,a\n4,b\n5,a\n6,b\n");
  const auto check = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {LOCKSTEP_BIN "/lockstep", "check", folder / "table.csv"});
    const std::string dump = folder.path();
    return run_process(
        options, {.environment = {"LOCKSTEP_XLA_DUMP=" + dump, "XLA_FLAGS=--xla_dump_to=" + dump,
                                  "ASAN_OPTIONS=detect_leaks=0"}});
  };
  const Outcome a100 = check(
      {"--target=gpu:a100-2", "--precision=tf32", "--deterministic", "--memory-fraction=0.5"});
  EXPECT_TRUE(std::regex_search(a100.out, std::regex("replicas 2\n.*\ncapacity_mb 20169"))) << a100;
  EXPECT_GT(in_dump(".mlir", "dot_general"), 0);
  EXPECT_EQ(in_dump(".mlir", "HIGHEST|bf16"), 0);
  EXPECT_GT(in_dump("config.pbtxt", "xla_gpu_deterministic_ops: true"), 0);

  const Outcome t4 = check({"--target=gpu:t4", "--precision=auto"});
  EXPECT_EQ(t4.status, 0) << t4;
  EXPECT_GT(in_dump(".mlir", "HIGHEST"), 0);
}

TEST(GpuTargetName, OneThatIsNotKnownListsThoseThatAre) {
  LOCKSTEP_NEEDS(LOCKSTEP_HAS_XLA, "XLA: scripts/setup --xla cpu");
  for (const char* name : {"gpu:h1000", "gpu:h100-", "gpu:h100-0", "gpu:h100-12", "gpu:h100-2x"}) {
    EXPECT_TRUE(fails_with([&] { Strategy{name}; }, {this_line(), "\"a100\"", "hosts of 8"}));
  }
}

Model whole_model(const std::string& name) {
  if (name != "delf") return recipes::make_classifier(name, 224, 104);
  models::Delf model(input("image", {224, 224, 3}, u8), 104, {.backbone = "resnet50"});
  model.compile(SGD({.momentum = 0.9}));
  return model;
}

// scripts/acceptance h100 runs this, which takes ten minutes.
TEST_F(GpuTarget, DISABLED_WholeModelsCompileForAnH100) {
  const data::Dataset batches =
      data::arrays({{"image", Array(u8, {64, 224, 224, 3})}, {"label", Array(i32, {64})}})
          .batch(64);
  for (const char* name : {"resnet50", "efficientnet_b0", "vit_small_patch16_224", "delf"}) {
    const Model model = whole_model(name);
    for (const auto precision : {MatrixPrecision::f32, MatrixPrecision::bf16}) {
      const auto bytes_on = [&](const char* target) {
        return model.check(batches, Strategy(target, {.precision = precision})).bytes_per_device;
      };
      const std::int64_t on_one = bytes_on("gpu:h100");
      const std::int64_t on_eight = bytes_on("gpu:h100-8");
      EXPECT_LT(on_eight, on_one / 2) << name;
      fmt::print("{} in {}: {} MB on one, {} MB on each of eight\n", name,
                 precision == MatrixPrecision::f32 ? "f32" : "bf16", on_one >> 20, on_eight >> 20);
      std::fflush(stdout);
    }
  }
}

}  // namespace
}  // namespace lockstep::test
