#include <csignal>

#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

class Resuming : public Cli {
 protected:
  /// 12 epochs of 3 steps.
  [[nodiscard]] Words command(const std::string& out, const Words& more = {}) const {
    Words words = {
        LOCKSTEP_PROGRAM, "train", images,      "--val", images,      "--out", out, "--batch", "3",
        "--epochs",       "12",    "--augment", "crop",  "--threads", "1"};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  /// Runs a shell script, in which "$@" is the command.
  [[nodiscard]] static Outcome around(const std::string& script, Words words, Words launcher = {}) {
    launcher.insert(launcher.end(), {"bash", "-c", script, "bash"});
    words.insert(words.begin(), launcher.begin(), launcher.end());
    return run_process(words);
  }

  /// Starts the command, and sends it a signal as soon as a file matches the pattern.
  [[nodiscard]] static Outcome signalled(const std::string& signal, const std::string& pattern,
                                         const Words& words) {
    return around(
        fmt::format(
            R"(set -m; "$@" & until compgen -G '{}' >/dev/null || ! kill -0 $! 2>/dev/null; do :; done
                                 kill -{} $!; wait $!)",
            pattern, signal),
        words);
  }

  void expect_the_unbroken_result(const Words& more = {}) const {
    const std::string unbroken = at("unbroken");
    ASSERT_TRUE(ends(run_process(command(unbroken, more)), 0));
    EXPECT_TRUE(weights() == read_text(unbroken + "/weights.safetensors"));
    const auto without_timings = [](const std::string& folder) {
      auto rows = read_csv(folder + "/history.csv");
      for (auto& row : rows) row.resize(row.size() - 2);
      return rows;
    };
    EXPECT_EQ(without_timings(run), without_timings(unbroken));
  }
};

TEST_F(Resuming, ARunInBf16EndsAsAnUnbrokenOne) {
  const Words in_bf16 = {"--precision", "bf16"};
  ASSERT_TRUE(
      ends(run_process(command(run, {"--precision", "bf16", "--time-limit", "0.001s"})), 75));
  ASSERT_TRUE(ends(run_process(command(run, in_bf16)), 0, {"Resuming"}));
  expect_the_unbroken_result(in_bf16);
}

TEST_F(Resuming, AnExactRunStaysExactOnOtherReplicasWithoutBeingAsked) {
  const Words begun = {"--exact", "--strategy", "cpu:2", "--time-limit", "0.001s"};
  ASSERT_TRUE(ends(run_process(command(run, begun)), 75, {"exact on"}));
  EXPECT_TRUE(
      ends(run_process(command(run, {"--strategy", "xla-cpu"})), 2, {"is exact", "cpu:N"}) ||
      !LOCKSTEP_HAS_XLA);
  ASSERT_TRUE(
      ends(run_process(command(run, {"--strategy", "cpu:3"})), 0, {"goes on in exact mode"}));
  expect_the_unbroken_result({"--exact"});
}

TEST_F(Resuming, AnExactRunNamesTheInstructionSetThatItNeeds) {
  const ProcessOptions scalar = {.environment = {"LOCKSTEP_MAX_ISA=none"}};
  const Outcome begun = run_process(command(run, {"--exact", "--time-limit", "0.001s"}), scalar);
  ASSERT_TRUE(ends(begun, 75, {"exact on none"}));
  EXPECT_TRUE(ends(run_process(command(run), {.environment = {"LOCKSTEP_MAX_ISA="}}), 2,
                   {"Set LOCKSTEP_MAX_ISA=none"}));
  EXPECT_TRUE(ends(run_process(command(run), scalar), 0));
  EXPECT_NE(load(run).metadata()["lockstep.run"].find(R"("exact":"none")"), std::string::npos);
}

TEST_F(Resuming, ARunThatWasNotExactSaysSoWhenAskedToBe) {
  ASSERT_TRUE(ends(run_process(command(run, {"--time-limit", "0.001s"})), 75));
  EXPECT_TRUE(ends(run_process(command(run, {"--exact"})), 0, {"was not exact so far"}));
  expect_the_unbroken_result();
  EXPECT_TRUE(ends(run_process(command(run, {"--exact"})), 0, {"already, and was not exact"}));
}

TEST_F(Resuming, AHangUpSavesTheRun) {
  Words endless = command(run);
  *std::ranges::find(endless, "12") = "100000";
  EXPECT_TRUE(ends(signalled("HUP", run + "/history.csv", endless), 75, {"suspended"}));
}

TEST_F(Resuming, AStandardErrorThatIsClosedOrHasNoReaderCostsNothing) {
  for (const char* script : {R"("$@" 2>&-)", R"(set -o pipefail; "$@" 2>&1 >/dev/null | true)"}) {
    fs::remove_all(run);
    ASSERT_TRUE(ends(around(script, command(run)), 0));
    expect_the_unbroken_result();
  }
}

TEST_F(Resuming, ATimeLimitThatIsShorterThanAValidationOrTheReportStillGetsOn) {
  int starts = 1;
  // A start takes one step, and one more is for the last validation and one for the report.
  while (run_process(command(run, {"--time-limit", "0.001s"})).status == 75)
    ASSERT_LT(++starts, 39);
  EXPECT_TRUE(fs::exists(run + "/report.html"));
  EXPECT_FALSE(fs::exists(run + "/checkpoints"));
  expect_the_unbroken_result();
}

TEST_F(Resuming, ADiskThatTakesNoMoreStopsAScanAndFailsNoTrial) {
  const Words scan = {
      LOCKSTEP_PROGRAM, "scan", images,     "--try", "hidden=2,512", "--model", "mlp",
      "--out",          run,    "--epochs", "1"};
  // The second trial's files are past this limit.
  EXPECT_TRUE(ends(around(R"(trap '' XFSZ; ulimit -f 100; "$@")", scan), 1, {"cannot write"}));
  EXPECT_FALSE(fs::exists(run + "/trials/0002/trial.json"));
  ASSERT_TRUE(ends(run_process(scan), 0, {"which has 1 trials"}));
  EXPECT_EQ(read_text(run + "/trials.csv").find("failed"), std::string::npos);
}

TEST_F(Resuming, ARunKeepsThePrecisionThatAutoChoseOnAnotherProcessor) {
  ASSERT_TRUE(ends(run_process(command(run, {"--precision", "auto", "--time-limit", "0.001s"}),
                               {.environment = {"LOCKSTEP_MAX_ISA=avx2"}}),
                   75, {"--precision f32"}));
  ASSERT_TRUE(ends(run_process(command(run, {"--precision", "auto"})), 0, {"--precision f32"}));
  EXPECT_EQ(load(run).metadata()["precision"], "f32");
}

TEST_F(Resuming, ARunKilledAtTwentyMomentsAndMoreSomeInsideASaveEndsAsAnUnbrokenOne) {
  Random random(7);
  int kills = 0;
  int cut_saves = 0;
  for (; kills < 200; ++kills) {
    // A checkpoint takes some sixty writes and one rename.
    const std::string moment = random.below(2) == 0
                                   ? fmt::format("LOCKSTEP_KILL_AT_WRITE={}", 1 + random.below(150))
                                   : fmt::format("LOCKSTEP_KILL_AT_RENAME={}", 1 + random.below(3));
    // The leak checker starts a symbolizer, which would inherit the killer.
    const Outcome outcome =
        run_process(command(run, {"--checkpoint-every", "1"}),
                    {.environment = {moment, "LD_PRELOAD=" LOCKSTEP_KILLER,
                                     "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"}});
    if (outcome.status == 0) break;
    ASSERT_EQ(outcome.status, 128 + SIGKILL) << outcome;
    for (const auto& entry : fs::directory_iterator(dir / "run/checkpoints")) {
      cut_saves += entry.path().extension() == ".tmp" ? 1 : 0;
    }
  }
  EXPECT_GE(kills, 20);
  EXPECT_GE(cut_saves, 5);
  expect_the_unbroken_result();
  EXPECT_FALSE(fs::exists(dir / "run/checkpoints"));
}

TEST_F(Resuming, ATimeLimitSigtermAndCtrlCSaveAndExitWithStatus75) {
  EXPECT_TRUE(ends(run_process(command(run, {"--time-limit", "0.001s"})), 75,
                   {"after step 1 of epoch 1", "same command again"}));
  const Words words = command(run, {"--checkpoint-every", "1"});
  EXPECT_TRUE(ends(signalled("TERM", run + "/history.csv", words), 75,
                   {"Resuming", "after step 1 of epoch 1"}));
  fs::remove(dir / "run/history.csv");
  EXPECT_TRUE(ends(signalled("INT", run + "/history.csv", words), 75, {"Resuming"}));
  const Outcome resumed = run_process(command(run, {"--time-limit", "2h50m"}));
  ASSERT_TRUE(ends(resumed, 0, {"Resuming"}));
  expect_the_unbroken_result();
  EXPECT_FALSE(fs::exists(dir / "run/checkpoints"));

  const Outcome again = run_process(words);
  EXPECT_TRUE(ends(again, 0, {"finished already"}));
  EXPECT_EQ(again.out, resumed.out);
}

TEST_F(Resuming, AnOptionThatWouldChangeTheResultAndASecondProcessAreRefused) {
  ASSERT_TRUE(ends(run_process(command(run, {"--time-limit", "0.001s"})), 75));
  EXPECT_TRUE(ends(run_process(command(run, {"--lr", "0.5"})), 1, {"--lr 0.002", "--lr 0.5"}));
  {
    const FolderLock first(run);
    EXPECT_TRUE(ends(run_process(command(run)), 1, {run, "in use"}));
  }
  EXPECT_TRUE(ends(run_process(command(run, {"--strategy", "cpu:3"})), 0, {"Resuming"}));
  EXPECT_TRUE(
      ends(run_process(command(run, {"--seed", "4"})), 1, {"--seed 0", "--seed 4", "--overwrite"}));
  write_text(dir / "images/down/0.png", stripes(1, 30));
  EXPECT_TRUE(ends(run_process(command(run)), 1, {"DATA"}));
  for (const char* bad : {"90", "5x", "1m1h", "0s", "h"}) {
    EXPECT_TRUE(ends(run_process(command(run, {"--time-limit", bad})), 2, {"2h50m"})) << bad;
  }
}

TEST_F(Resuming, AFullDiskOrAReadOnlyFolderIsAClearErrorAndTheLastCheckpointStaysWhole) {
  const Words own_mounts = {"unshare", "--map-root-user", "--mount"};
  LOCKSTEP_NEEDS(around("true", {}, own_mounts).status == 0, "the right to make a mount namespace");
  fs::create_directory(dir / "disk");
  // The disk holds the first checkpoint, of 0.2 MB, and one with Adam's moments, but not two.
  const Outcome outcome = around(fmt::format(R"(mount -t tmpfs -o size=1200k none {0}
      "$@"; echo "full $?"
      mount -o remount,ro {0}; "$@"; echo "read-only $?"
      cp -r {0}/run {1})",
                                             at("disk"), run),
                                 command(at("disk/run"), {"--checkpoint-every", "2"}), own_mounts);
  EXPECT_EQ(outcome.out, "full 1\nread-only 1\n") << outcome;
  EXPECT_TRUE(ends(outcome, 0, {"the disk is full", "Read-only file system"}));
  const Outcome resumed = run_process(command(run));
  EXPECT_TRUE(ends(resumed, 0, {"after step 2 of epoch 1"}));
  EXPECT_EQ(resumed.err.find("damaged"), std::string::npos) << resumed;
  expect_the_unbroken_result();
}

TEST_F(Cli, ClassAndFileNamesStayTextInTheReportAndInPredictions) {
  fs::rename(dir / "images/across", dir / "images/<script>");
  fs::rename(dir / "images/down", dir / "images/=SUM(1)");
  write_text(dir / "val/<script>/\"><img src=x>.png", stripes(1, 0));
  write_text(dir / "val/=SUM(1)/-1.png", stripes(1, 1));
  ASSERT_TRUE(
      ends(train(images, {"--val", at("val"), "--profile"}), 0, {"GFLOP/s", "head: matmul"}));
  const std::string page = read_text(dir / "run/report.html");
  for (const char* absent : {"<script", "<img src=x", "http://", "https://"}) {
    EXPECT_EQ(page.find(absent), std::string::npos) << absent;
  }
  for (const char* present :
       {"<b>&#60;script&#62;</b> taken for <b>=SUM(1)</b>", "data:image/jpeg;base64,/9j/",
        "<td>=SUM(1)</td><td>1</td><td>0.500</td><td>1.000</td><td>0.667</td>", "learning rate",
        "waiting for input"}) {
    EXPECT_NE(page.find(present), std::string::npos) << present;
  }
  ASSERT_TRUE(ends(lockstep({"predict", run, at("val/=SUM(1)"), "--out", at("p.csv")}), 0));
  EXPECT_EQ(read_text(dir / "p.csv"), "id,label\n-1.png,'=SUM(1)\n");
}

}  // namespace
TEST_F(Cli, TheReportOfALargeSetIsAboutASampleWithEveryClass) {
  std::string labels;
  for (int i = 0; i < 2000; ++i) labels += static_cast<char>(i % 2);
  write_text(dir / "a-images-idx3-ubyte", idx_bytes({2000, 2, 2}, std::string(8000, 'x')));
  write_text(dir / "a-labels-idx1-ubyte", idx_bytes({2000}, labels));
  ASSERT_TRUE(ends(train(at("a-images-idx3-ubyte")), 0));
  const std::string page = read_text(dir / "run/report.html");
  EXPECT_NE(page.find("on 1000 training images"), std::string::npos);
  EXPECT_NEAR(number_after("<tr><td>1</td><td>", page), 500, 50);
}

}  // namespace lockstep::test
