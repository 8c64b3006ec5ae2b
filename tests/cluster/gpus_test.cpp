// Opening GPUs, on one host and on several, against stand-ins for NVIDIA's driver and XLA's plugin.
#include <fmt/core.h>

#include "backend/xla/plugins.hpp"
#include "cluster/launch.hpp"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

const std::string tool = LOCKSTEP_BIN "/lockstep";

/// The machine has four GPUs.
class Gpus : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto cpu = backend::xla::find_plugin(backend::xla::Platform::cpu);
    LOCKSTEP_NEEDS(LOCKSTEP_HAS_XLA && cpu, "XLA: scripts/setup --xla cpu");
    for (const char* name :
         {"libcuda.so.1", "libcudart.so.12", "libcublas.so.12", "libcudnn.so.9"}) {
      fs::create_symlink(LOCKSTEP_LIB "/libcuda_stand_in.so", folder / name);
    }
    environment_ = {"LD_LIBRARY_PATH=" + folder.path().string(),
                    "LOCKSTEP_STAND_ON=" + cpu->string(), plugin_for_cuda(12),
                    "ASAN_OPTIONS=detect_leaks=0"};
    write_text(folder / "table.csv", "x,label\n1,a\n2,b\n3,a\n4,b\n5,a\n6,b\n");
  }

  std::string plugin_for_cuda(int major) {
    const fs::path plugin = folder / fmt::format("jax_plugins/xla_cuda{}/plugin.so", major);
    fs::create_directories(plugin.parent_path());
    fs::create_symlink(LOCKSTEP_LIB "/libgpu_stand_in.so", plugin);
    return "LOCKSTEP_GPU_PLUGIN=" + plugin.string();
  }

  /// The command, in the stand-ins' environment and `more`.
  [[nodiscard]] Words with(const Words& more, const Words& command) const {
    Words all = {"env"};
    for (const Words& part : {environment_, more, command})
      all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  [[nodiscard]] Outcome train(Words options, const Words& environment = {}) const {
    options.insert(options.begin(), {tool, "train", folder / "table.csv", "--epochs=1",
                                     "--overwrite", "--out", folder / "run"});
    return run_process(with(environment, options));
  }

  const TempDir folder;

 private:
  Words environment_;
};

TEST_F(Gpus, OnlyTheCardsInUseAreOpenedWithTheMemoryThatWasAskedFor) {
  const auto opened = [&](const Words& options) {
    const Outcome outcome = train(options);
    EXPECT_EQ(outcome.status, 0) << outcome;
    std::smatch line;
    return std::regex_search(outcome.err, line, std::regex("client (.*)")) ? line.str(1) : "";
  };
  EXPECT_EQ(opened({"--strategy=gpu:1"}), "visible_devices 0 preallocate yes memory_fraction 0.75");
  EXPECT_EQ(opened({"--strategy=gpu", "--visible-devices=3,1", "--memory-fraction=0.5",
                    "--preallocate=false"}),
            "visible_devices 1 3 preallocate no memory_fraction 0.50");
  expect_failure(train({"--strategy=gpu", "--visible-devices=4"}),
                 {"no GPU 4: this process sees 4"});
  expect_failure(train({"--strategy=gpu:5"}), {"has 4 such devices, and not 5"});
}

TEST_F(Gpus, ASmallerStrategyUsesTheOpenCardsAndALargerOneOpensMore) {
  const Outcome outcome =
      run_process(with({}, {job, "reopen"}), {.environment = {"LOCKSTEP_TEST_STRATEGIES=cpu"}});
  EXPECT_EQ(outcome.out, "2\n1\n3\n") << outcome;
  EXPECT_EQ(matches(outcome.err, "client"), 2) << outcome;
  expect_failure(outcome, {"has opened GPU 0, and cannot use GPU 2"});
}

TEST_F(Gpus, TheCardDecidesWhatAutoAndTf32Mean) {
  const auto precision = [&](const std::string& asked, const std::string& capability) {
    const Outcome outcome =
        train({"--strategy=gpu:1", "--precision", asked}, {"STAND_IN_CAPABILITY=" + capability});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return load(folder / "run").metadata()["precision"];
  };
  EXPECT_EQ(precision("auto", "80"), "bf16");
  EXPECT_EQ(precision("auto", "75"), "f32");
  EXPECT_EQ(precision("tf32", "80"), "tf32");
  EXPECT_EQ(precision("tf32", "75"), "f32");
}

TEST_F(Gpus, LibrariesThatDoNotSuitThePluginOrTheCardAreNamed) {
  const std::vector<std::pair<Words, Words>> faults = {
      {{"STAND_IN_DRIVER=11080"}, {"driver serves CUDA 11.*for CUDA 12"}},
      {{"STAND_IN_CUBLAS=120002"}, {"cuBLAS 12.0.2 is too old", "pip install --upgrade"}},
      {{"STAND_IN_CUDNN_CUDA=13000"}, {"cuDNN is for CUDA 13", "nvidia-cudnn-cu12"}},
      {{"STAND_IN_CUDNN=91000"}, {"cuDNN 9.10.0"}},
      {{"STAND_IN_CUDNN=90800"}, {"cuDNN 9.8.0 with cuBLAS 12.9.1 gives wrong products"}},
      {{"STAND_IN_CUDNN=91100", "STAND_IN_CAPABILITY=70"},
       {"cuDNN 9.11.0 .*Card 70.*P100 or V100", "<9.11"}},
      {{plugin_for_cuda(99), "STAND_IN_DRIVER=99000"},
       {"for CUDA 99 needs CUDA's runtime: libcudart.so.99"}},
      {{"STAND_IN_GPUS=0"}, {"no NVIDIA GPU"}}};
  for (const auto& [environment, said] : faults)
    expect_failure(train({"--strategy=gpu"}, environment), said);
  EXPECT_EQ(train({"--strategy=gpu:1"}, {"STAND_IN_CAPABILITY=60", "STAND_IN_CUDNN=90800"}).status,
            0);
}

/// Two ranks, which take two GPUs each.
class GpuHosts : public Gpus {
 protected:
  void SetUp() override {
    LOCKSTEP_NEEDS(LOCKSTEP_HAS_MPI, "Open MPI");
    Gpus::SetUp();
  }

  [[nodiscard]] Outcome run(const std::string& scenario, Words environment = {},
                            const std::string& strategy = "mpi:gpu") const {
    environment.push_back("LOCKSTEP_TEST_STRATEGIES=" + strategy);
    return mpirun(with(environment, {job, scenario, folder.path()}), {.time_limit = patience});
  }

  /// Two ranks, each with a setting of its own.
  [[nodiscard]] Outcome run_apart(const std::string& first, const std::string& second) const {
    Words command = with({"LOCKSTEP_TEST_STRATEGIES=auto", "STAND_IN_MACHINE=1", first},
                         {job, "capacity", ":", "-n", "1"});
    const Words other = with({"LOCKSTEP_TEST_STRATEGIES=auto", second}, {job, "capacity"});
    command.insert(command.end(), other.begin(), other.end());
    return mpirun(command, {.time_limit = patience}, 1);
  }
};

TEST_F(GpuHosts, AutoJoinsThemAndTrainingAgreesWithTheCpu) {
  const Outcome outcome = run("agree", {}, "auto");
  ASSERT_EQ(outcome.status, 0) << outcome;
  for (const char* line :
       {"auto chose mpi:gpu: 4 x cpu on 2 ranks", "visible_devices 0 1 .* node_id 0 num_nodes 2",
        "visible_devices 2 3 .* node_id 1 num_nodes 2"}) {
    EXPECT_EQ(matches(outcome.err, line), 1) << line << outcome;
  }
  expect_agreement_with_one_process(folder.path());
}

TEST_F(GpuHosts, ShortBatchesTrainAndPredictAsOnOneDevice) {
  const Outcome outcome =
      mpirun(with({"LOCKSTEP_TEST_STRATEGIES=mpi:gpu"},
                  {LOCKSTEP_BIN "/replicas_tests",
                   "--gtest_filter=Replicas.ALastBatch*:Replicas.EvaluateAndPredict*"}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(matches(outcome.out, "PASSED.* [1-9][0-9]* tests"), 2) << outcome;
}

TEST_F(GpuHosts, TheirCheckpointResumesOnOneHost) {
  const Outcome outcome = run("begin");
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto trained = [](const std::string& strategy, const fs::path& checkpoints,
                          int epochs_run) {
    const Scope scope = Strategy(strategy).scope();
    const Model model = smooth_model();
    model.compile(sgd_options());
    int steps = 0;
    const Callback count{.after_step = [&](const FitProgress&) { ++steps; }};
    model.fit(augmented_pictures(130, 26), {.epochs = 2,
                                            .callbacks = {count},
                                            .verbose = false,
                                            .checkpoints = {.folder = checkpoints}});
    EXPECT_EQ(steps, 5 * epochs_run);
    return values_of(model);
  };
  EXPECT_LT(drift(trained("cpu", folder / "new", 2),
                  trained("xla-cpu:2", folder / "checkpoints", 1), values_of(smooth_model())),
            drift_limit);
}

TEST_F(GpuHosts, AProcessThatIsKilledOrFailsEndsTheJob) {
  expect_failure(run("kill"), {"signal 9"});
  expect_failure(run("bad_example"), {"rank 1 failed: .*39.*it is spoilt"});
  expect_failure(run("throw"), {"the callback broke", "rank 1 has ended"});
  expect_failure(run("agree", {"STAND_IN_FAILING=1"}),
                 {"rank 1 failed in the middle of a step.*fell off the bus"});
}

TEST_F(GpuHosts, MachinesThatDifferAreRefusedOrLeftToTheirCpus) {
  const Outcome apart = run_apart("STAND_IN_GPUS=2", "STAND_IN_GPUS=2");
  EXPECT_EQ(matches(apart.err, "visible_devices 0 1 "), 2) << apart;
  EXPECT_EQ(matches(apart.out, "capacity 1073741824"), 2) << apart;
  expect_failure(run_apart("STAND_IN_GPUS=2", "STAND_IN_GPUS=1"), {"as many as the others"});
  expect_failure(run_apart("STAND_IN_CUDNN=91002", "STAND_IN_CUDNN=91000"),
                 {"cuDNN 9.10.0", "rank 1 has ended"});
  EXPECT_EQ(matches(run_apart("STAND_IN_GPUS=2", "STAND_IN_GPUS=0").err, "auto chose mpi: "), 1);
  expect_failure(run("capacity", {"STAND_IN_GPUS=3"}),
                 {"2 ranks cannot divide a machine's 3 GPUs"});
  EXPECT_EQ(matches(run("capacity", {}, "gpu:1").err, "trains alone. With mpi:gpu"), 2);
}

}  // namespace
}  // namespace lockstep::test
