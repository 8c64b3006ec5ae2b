#include "backend/xla/plugins.hpp"
#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

TEST_F(Cli, CheckPrintsWhatAStepNeedsAndFailsWhereThatIsTooMuch) {
  const Outcome small = lockstep({"check", images, "--target", "cpu:4", "--json"});
  ASSERT_TRUE(ends(small, 0, {"It fits"}));
  EXPECT_EQ(number_after("\"replicas\": ", small.out), 4);
  // Two convolutions and two dense layers, for 8x8 grey images of two classes.
  const double gradients = 4.0 * (9 * 32 + 9 * 32 * 64 + 256 * 128 + 128 * 2) / (1 << 20);
  EXPECT_NEAR(number_after("\"collective_mb\": ", small.out), gradients, 0.05 * gradients);
  EXPECT_GT(number_after("\"memory_per_device_mb\": ", small.out), 4 * gradients);
  const Outcome large = lockstep({"check", images, "--target", "cpu:1024", "--size", "8192"});
  EXPECT_EQ(large.status, 1);
  EXPECT_NE(large.err.find("does not fit"), std::string::npos) << large;
}

TEST_F(Cli, CheckAsksATpusPluginForTheTargetsTopology) {
  const auto cpu = backend::xla::find_plugin(backend::xla::Platform::cpu);
  LOCKSTEP_NEEDS(LOCKSTEP_HAS_XLA && cpu, "XLA: scripts/setup --xla cpu");
  const auto check = [&](const std::string& target) {
    return run_process({LOCKSTEP_PROGRAM, "check", images, "--target", target},
                       {.environment = {"LOCKSTEP_TPU_PLUGIN=" LOCKSTEP_TPU_STAND_IN,
                                        "LOCKSTEP_STAND_ON=" + cpu.value_or("").string()}});
  };
  const Outcome eight = check("tpu:v5e-8");
  ASSERT_TRUE(ends(eight, 0, {"topology v5e:2x4 chips_per_host_bounds 2 4 1", "It fits"}));
  EXPECT_EQ(number_after("replicas ", eight.out), 8);
  EXPECT_EQ(number_after("capacity_mb ", eight.out), 16 * 1024);
  EXPECT_GT(number_after("memory_per_device_mb ", eight.out), 0);
  const Outcome one = check("tpu:v6e-1");
  ASSERT_TRUE(ends(one, 0, {"topology v6e:1x1 chips_per_host_bounds 1 1 1", "It fits"}));
  EXPECT_EQ(number_after("replicas ", one.out), 1);
  EXPECT_EQ(number_after("capacity_mb ", one.out), 32 * 1024);
}

// scripts/acceptance tpu runs this, since libtpu cannot be installed everywhere.
TEST_F(Cli, DISABLED_CheckCompilesForATpuThatIsNotThere) {
  LOCKSTEP_NEEDS(LOCKSTEP_HAS_XLA && backend::xla::find_plugin(backend::xla::Platform::tpu),
                 "libtpu: scripts/setup --xla tpu");
  LOCKSTEP_NEEDS(run_process({"unshare", "--map-root-user", "--net", "true"}).status == 0,
                 "the right to make a network namespace");
  // libtpu is given no network, since it may ask a cloud's metadata address when it loads.
  const Outcome checked =
      run_process({"unshare", "--map-root-user", "--net", LOCKSTEP_PROGRAM, "check", images,
                   "--target", "tpu:v5e-8", "--precision", "bf16"},
                  {.environment = {"TPU_SKIP_MDS_QUERY=1", "ASAN_OPTIONS=detect_leaks=0"}});
  ASSERT_TRUE(ends(checked, 0, {"It fits"}));
  EXPECT_EQ(number_after("replicas ", checked.out), 8);
  EXPECT_EQ(number_after("capacity_mb ", checked.out), 16 * 1024);
}

TEST_F(Cli, ARunSaysAndRecordsThePrecisionThatItHad) {
  const bool has_bf16 = Strategy("cpu", {.precision = MatrixPrecision::automatic}).precision() ==
                        MatrixPrecision::bf16;
  const Named<std::string> taken = {
      {"f32", "f32"}, {"bf16", "bf16"}, {"auto", has_bf16 ? "bf16" : "f32"}};
  Named<std::string> results;
  for (const auto& [asked, actual] : taken) {
    ASSERT_TRUE(ends(train(images, {"--epochs", "1", "--precision", asked, "--overwrite"}), 0,
                     {"--precision " + actual}));
    EXPECT_EQ(load(run).metadata()["precision"], actual);
    results.set(asked, weights());
  }
  EXPECT_FALSE(results["bf16"] == results["f32"]);
  EXPECT_TRUE(results["auto"] == results[taken["auto"]]);
}

TEST_F(Cli, ExportsAProgramThatTakesImagesAloneAndHoldsTheWeights) {
  const Sequential model(input("image", {1, 1, 1}, u8), {Flatten(), Dense(2, {.use_bias = false})});
  model.weights()["dense/kernel"].set_value(Array({1, 2}, {1.F, -2.F}));
  model.save(run);
  ASSERT_TRUE(ends(
      lockstep({"export", run, "--format", "stablehlo", "--batch", "3", "--out", at("m.mlir")}),
      0));
  const std::string text = read_text(dir / "m.mlir");
  EXPECT_NE(text.find("@main(%p0: tensor<3x1x1x1xui8>) -> (tensor<3x2xf32>)"), std::string::npos)
      << text;
  EXPECT_NE(text.find("dense<\"0x0000803F000000C0\">"), std::string::npos) << text;
  EXPECT_EQ(text.find(".cpp"), std::string::npos) << text;
}

}  // namespace
}  // namespace lockstep::test
