// Starts real MPI jobs on this machine: over loopback, or in network namespaces of their own.
#include <sched.h>

#include <cmath>

#include "cluster/launch.hpp"
#include "core/machine.hpp"
#include "support/pretrained.hpp"
#include "support/records.hpp"

namespace lockstep::test {
namespace {

const std::string two_hosts = LOCKSTEP_TESTS "/cluster/two_hosts.sh";

class Mpi : public ::testing::Test {
 protected:
  void SetUp() override { LOCKSTEP_NEEDS(LOCKSTEP_HAS_MPI, "Open MPI"); }

  const TempDir folder;
};

TEST_F(Mpi, TheReplicaTestsPassOnTwoRanks) {
  const Outcome outcome =
      mpirun({LOCKSTEP_BIN "/replicas_tests"}, {.environment = {"LOCKSTEP_TEST_STRATEGIES=mpi"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(matches(outcome.out, "PASSED.* [1-9][0-9]* tests"), 2) << outcome;
}

TEST_F(Mpi, ReductionsChecksAndVariablesConformOnThreeRanks) {
  const Outcome outcome = mpirun({LOCKSTEP_BIN "/conformance_tests",
                                  "--gtest_filter=Check.*:Variables.*:Op.*/max_mpi:Op.*/min_mpi"},
                                 {.environment = {"LOCKSTEP_TEST_STRATEGIES=mpi"}}, 3);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(matches(outcome.out, "OK.*/max_mpi"), 3) << outcome;
}

TEST_F(Mpi, TwoJobsAgreeWithOneProcessAndGiveTheSameBits) {
  ASSERT_EQ(mpirun({job, "agree", folder.path()}).status, 0);
  expect_agreement_with_one_process(folder.path());
  const std::string first = read_text(folder / "weights.safetensors");
  ASSERT_EQ(mpirun({job, "agree", folder.path()}).status, 0);
  EXPECT_TRUE(read_text(folder / "weights.safetensors") == first);
}

TEST_F(Mpi, ARunBegunOnEightReplicasAgreesOverItsNextTenStepsOnTwoRanks) {
  const Scope scope = Strategy("cpu:8").scope();
  const Model model = smooth_model();
  model.compile(sgd_options());
  const data::Dataset batches = augmented_pictures(130, 26);
  model.fit(batches, {.verbose = false, .checkpoints = {.folder = folder / "checkpoints"}});
  const Arrays at_break = values_of(model);
  model.fit(batches, {.epochs = 3, .initial_epoch = 1, .verbose = false});
  const Outcome outcome = mpirun({job, "resume", folder.path()});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_LT(drift(values_of(model), values_of(load(folder / "model")), at_break), drift_limit);
  EXPECT_TRUE(exists(folder / "checkpoints/000004.safetensors"));
}

TEST_F(Mpi, EachRankDecodesOnlyItsOwnRows) {
  // Half of 200, the one example that ranks compare, and what was decoded ahead of that comparison.
  const Outcome outcome = mpirun({job, "count"});
  EXPECT_EQ(matches(outcome.out, "decoded 1[0-2][0-9]\n"), 2) << outcome;
}

TEST_F(Mpi, OneRankWritesAModelAndAllCanThenLoadIt) {
  const Outcome outcome = mpirun({job, "save", folder.path()});
  EXPECT_EQ(outcome.out, "equal\nequal\n") << outcome;
  expect_failure(mpirun({job, "save", folder.path()}), {"holds a model already"});
}

TEST_F(Mpi, ACallbackThatStopsOneRankStopsAllAtTheSameStep) {
  const Outcome outcome = mpirun({job, "stop"}, {.time_limit = patience});
  EXPECT_EQ(outcome.out, "stopped after 3 steps\nstopped after 3 steps\n") << outcome;
}

TEST_F(Mpi, AnInterruptOnOneRankEndsTheCallOnAllAndTheyGoOnTogether) {
  const Outcome outcome = mpirun({job, "interrupt"}, {.time_limit = patience});
  EXPECT_EQ(matches(outcome.out, "(interrupted ){4}usable"), 2) << outcome;
}

TEST_F(Mpi, ARankThatThrowsOrEndsEarlyFailsTheJobWithTheCause) {
  const ProcessOptions options{.time_limit = patience};
  expect_failure(mpirun({job, "throw"}, options), {"the callback broke", "rank 1 has ended"});
  expect_failure(mpirun({job, "quit"}, options), {"rank 1 has ended"});
  expect_failure(mpirun({job, "bad_example"}, options), {"rank 1 failed: .*39.*it is spoilt"});
}

TEST_F(Mpi, RanksThatHoldAnotherProgramOrDataOrWeightsAreRefused) {
  const Named<std::string> causes = {{"other_program", "rank 1 is not running the same step"},
                                     {"other_order", "rank 1 has other data"},
                                     {"other_length", "rank 1 has other data"},
                                     {"other_pixels", "rank 1 has other data"},
                                     {"other_weights", "rank 1 has other values"}};
  for (const auto& [scenario, cause] : causes) {
    expect_failure(mpirun({job, scenario}, {.time_limit = patience}), {cause});
  }
}

TEST_F(Mpi, TheCustomLoopExampleLearnsRealPhotosAsOneProcessDoes) {
  LOCKSTEP_NEEDS_TEST_DATA();
  const std::string photos = data_dir() / "flowers/photos";
  const std::string example = LOCKSTEP_BIN "/../examples/custom_loop";
  const auto last_loss = [](const Outcome& outcome) {
    EXPECT_EQ(matches(outcome.out, "epoch"), 4) << outcome;
    return std::stod(outcome.out.substr(outcome.out.rfind("loss") + 4));
  };
  const double alone = last_loss(run_process({example, photos, photos, "cpu", "4"}));
  EXPECT_LT(alone, std::log(5));
  EXPECT_NEAR(last_loss(mpirun({example, photos, photos, "mpi", "4"})), alone, 2e-4);
}

TEST_F(Mpi, RanksShareAFrozenBackbonesPassAndResumeIt) {
  const std::string tool = LOCKSTEP_BIN "/lockstep";
  const std::string photos = write_tinted(folder / "photos", 45);
  const std::string weights = write_pretrained(folder / "weights");
  const auto command = [&](const std::string& out, const std::string& strategy) {
    return std::vector<std::string>{
        tool,    "train",      photos,       "--preset=fast",   "--weights",
        weights, "--size=32",  "--epochs=2", "--val-split=0.2", "--precision=f32",
        "--out", folder / out, "--strategy", strategy};
  };
  std::vector<std::string> hurried = command("run", "mpi");
  hurried.emplace_back("--time-limit=0.001s");
  EXPECT_EQ(mpirun(hurried).status, 75);
  const Outcome resumed = mpirun(command("run", "mpi"));
  EXPECT_EQ(matches(resumed.err, "of which 32 are done"), 1) << resumed;
  ASSERT_EQ(run_process(command("alone", "cpu")).status, 0);
  EXPECT_NEAR(recipes::Run(folder / "run").scores()["val_loss"],
              recipes::Run(folder / "alone").scores()["val_loss"], 1e-5);
}

TEST_F(Mpi, TheCommandsReportOnceAndGiveTheResultsOfOneProcess) {
  const Arrays set = pictures(45);
  const auto as_text = [](const Array& array) {
    return std::string(reinterpret_cast<const char*>(array.memory().data()), array.elements());
  };
  const std::string data = folder / "train-images-idx3-ubyte";
  write_text(data, idx_bytes({45, 8, 24}, as_text(set["image"])));
  write_text(folder / "train-labels-idx1-ubyte", idx_bytes({45}, as_text(set["label"].cast(u8))));
  const std::string tool = LOCKSTEP_BIN "/lockstep";

  const Outcome trained =
      mpirun({tool, "train", data, "--epochs=2", "--out", folder / "run", "--strategy=mpi"});
  EXPECT_EQ(matches(trained.err, "Training on|epoch 2/2 took|Saved"), 3) << trained;
  EXPECT_EQ(matches(trained.out, "accuracy"), 1) << trained;
  const Outcome scored = mpirun({tool, "evaluate", folder / "run", data, "--strategy=mpi"});
  EXPECT_EQ(scored.out, run_process({tool, "evaluate", folder / "run", data}).out) << scored;
  mpirun({tool, "predict", folder / "run", data, "--out", folder / "two.csv", "--strategy=mpi"});
  run_process({tool, "predict", folder / "run", data, "--out", folder / "one.csv"});
  EXPECT_EQ(read_text(folder / "two.csv"), read_text(folder / "one.csv"));
}

TEST_F(Mpi, FoldsOfTagsGiveTheThresholdsAndTheSubmissionOfOneProcess) {
  std::string table = "id,a,tags\n";
  std::string sample = "id,tags\n";
  for (int i = 0; i < 45; ++i) {
    table += fmt::format("r{},{},{}\n", i, i % 9, i % 9 > 5 ? "high any" : i % 4 == 0 ? "any" : "");
    sample += fmt::format("r{},any\n", 44 - i);
  }
  write_text(folder / "t.csv", table);
  write_text(folder / "sample.csv", sample);
  const std::string tool = LOCKSTEP_BIN "/lockstep";
  for (const std::string strategy : {"cpu", "mpi"}) {
    const auto call = [&](Words words) {
      words.insert(words.begin(), tool);
      words.insert(words.end(), {folder / "t.csv", "--strategy", strategy});
      const Outcome outcome = strategy == "mpi" ? mpirun(words) : run_process(words);
      EXPECT_EQ(outcome.status, 0) << outcome;
      return outcome.out;
    };
    const std::string run = folder / strategy;
    call({"train", "--task=multi-label", "--folds=2", "--final-model=false", "--metric=auc",
          "--epochs=5", "--out", run});
    call({"predict", run, "--like", folder / "sample.csv", "--out", run + ".csv"});
    write_text(run + ".txt", call({"evaluate", run, "--average-folds"}));
  }
  EXPECT_EQ(read_text(folder / "mpi.csv"), read_text(folder / "cpu.csv"));
  EXPECT_EQ(read_text(folder / "mpi.txt"), read_text(folder / "cpu.txt"));
}

TEST_F(Mpi, RanksOnOneMachineShareItsMemory) {
  const Outcome outcome = mpirun({job, "capacity"});
  EXPECT_EQ(matches(outcome.out, fmt::format("capacity {}\n", available_memory() / 2)), 2)
      << outcome;
}

TEST_F(Mpi, RanksOnOneMachineShareItsCoresForDecoding) {
  const Outcome outcome = mpirun({job, "decoders"});
  std::smatch count;
  ASSERT_TRUE(std::regex_search(outcome.out, count, std::regex("threads ([0-9]+)"))) << outcome;
  EXPECT_GE(std::stoi(count[1]), 1);
  EXPECT_LE(std::stoi(count[1]), std::max(1, available_cores() / 2));
}

TEST_F(Mpi, ALauncherThatLeavesHalfTheCoresIdleIsPointedOut) {
  if (available_cores() < 2) GTEST_SKIP() << "this test needs two cores";
  const std::string warning = "bound this machine's ranks to 1 of its [0-9]+ cores.*--bind-to none";
  const std::string one_core = std::to_string(sched_getcpu());
  EXPECT_EQ(matches(mpirun({"taskset", "-c", one_core, job, "capacity"}).err, warning), 1);
  EXPECT_EQ(matches(mpirun({job, "capacity"}).err, warning), 0);
}

TEST_F(Mpi, ALauncherThatStartedMoreProcessesThanMpiKnowsOfIsAnError) {
  // What plain srun leaves: MPI then takes each process for a job of its own.
  const Words srun = {"SLURM_STEP_NUM_TASKS=4", "LOCKSTEP_TEST_STRATEGIES=auto",
                      "OMPI_MCA_btl=self", "OMPI_MCA_pml=ob1", "OMPI_MCA_ess_singleton_isolated=1"};
  expect_failure(launch({}, {job, "capacity"}, {.environment = srun}),
                 {"started 4 processes.*has 1", "--mpi=pmix"});
  const Outcome shell =
      launch({}, {job, "capacity"},
             {.environment = {"SLURM_STEP_NUM_TASKS=1", "LOCKSTEP_TEST_STRATEGIES=auto"}});
  EXPECT_EQ(matches(shell.err, "auto chose (cpu|gpu|tpu)"), 1) << shell;
}

class TwoHosts : public Mpi {
 protected:
  void SetUp() override {
    LOCKSTEP_NEEDS(LOCKSTEP_HAS_MPI, "Open MPI");
    LOCKSTEP_NEEDS(run_process({"unshare", "--map-root-user", "--net", "true"}).status == 0 ||
                       run_process({"unshare", "--net", "true"}).status == 0,
                   "the right to make network namespaces");
  }
};

TEST_F(TwoHosts, TrainingOverTcpAgreesWithOneProcess) {
  const Outcome outcome = launch({two_hosts}, {job, "agree", folder.path()}, {});
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(matches(outcome.out, "over the wire: [0-9]{5,}"), 1) << outcome;
  expect_agreement_with_one_process(folder.path());
}

TEST_F(TwoHosts, KillingOneRankEndsTheJob) {
  expect_failure(launch({two_hosts}, {job, "kill"}, {.time_limit = patience}), {"signal 9"});
}

}  // namespace
}  // namespace lockstep::test
