#include <cmath>
#include <sstream>

#include "tune/scanning.hpp"

namespace lockstep::test {
namespace {

using std::chrono::nanoseconds;

TEST_F(Scan, WritesATableAPageAndTheBestTrialsFiles) {
  const auto trial = [](const Trial& trial) -> Scores {
    write_file(trial.folder() / "note.txt", trial.text("loss"));
    const double x = trial.real("x");
    return {{"loss", x}, {"val_accuracy", trial.text("loss") == "<b>" ? x : x / 2}};
  };
  const tune::Results results = scan({{"loss", {"a,b", "<b>"}}, {"x", {0.5, 0.25}}}, trial,
                                     {.metric = "val_accuracy", .threads = 3});
  EXPECT_EQ(read_text(folder / "trials.csv"),
            "trial,loss,x,status,loss_score,val_accuracy,round,threads,error\n"
            "1,\"a,b\",0.5,done,0.5,0.25,1,3,\n"
            "2,\"a,b\",0.25,done,0.25,0.125,1,3,\n"
            "3,<b>,0.5,done,0.5,0.5,1,3,\n"
            "4,<b>,0.25,done,0.25,0.25,1,3,\n");
  EXPECT_EQ(results.best().number, 3);
  EXPECT_EQ(read_text(folder / "best/note.txt"), "<b>");
  std::ostringstream printed;
  printed << results;
  EXPECT_TRUE(
      printed.str().starts_with("trial  loss  x     status  loss_score  val_accuracy  "
                                "seconds\n3      <b>   0.5   done    0.5         0.5  "));

  const std::string page = read_text(folder / "report.html");
  const auto count = [&](const std::string& part) {
    int found = 0;
    for (std::size_t at = 0; (at = page.find(part, at)) != std::string::npos; ++at) ++found;
    return found;
  };
  EXPECT_EQ(count("<svg"), 2);
  EXPECT_EQ(count("<circle"), 8);
  EXPECT_EQ(count("<b>"), 0);
}

TEST_F(Scan, TiesGoToTheLowerValidationLoss) {
  const auto trial = [](const Trial& trial) -> Scores {
    return {{"val_accuracy", 1}, {"val_loss", trial.real("x")}};
  };
  EXPECT_EQ(scan({{"x", {2, 1, 3}}}, trial, {.metric = "val_accuracy"}).best().number, 2);
}

TEST_F(Scan, ATrialThatThrowsOrGivesNaNIsRecordedAndNeverRanksBest) {
  const auto trial = [](const Trial& trial) -> Scores {
    if (trial.number() == 1) throw std::runtime_error("no luck\nat all");
    if (trial.number() == 2) return {{"val_loss", NAN}};
    if (trial.number() == 3) return {{"val_loss", -INFINITY}};
    if (trial.number() == 4) throw 4;
    const double rate = trial.number() == 5 ? 1e38 : 0.05;
    return small_network(4, rate)
        .fit(halves(), {.epochs = 5, .validation = halves(), .verbose = false})
        .back();
  };
  const tune::Results results = scan({{"x", tune::steps(0, 6, 6)}}, trial);
  EXPECT_EQ(results.best().number, 6);
  EXPECT_EQ(column("status"), (Words{"failed", "failed", "failed", "failed", "failed", "done"}));
  EXPECT_EQ(column("error")[0], "no luck");
  EXPECT_EQ(column("error")[1], "its val_loss is not finite.");
  EXPECT_EQ(column("val_loss")[2], "");
}

TEST_F(Scan, OneOfWhichEveryTrialFailsIsAnErrorAndIsTriedAgainOnceMended) {
  const auto broken = [](const Trial&) -> Scores { throw Error("a slip"); };
  EXPECT_TRUE(fails_with([&] { scan({{"x", {1, 2}}}, broken); }, {"Trial 1 failed", "a slip"}));
  EXPECT_EQ(column("status"), (Words{"failed", "failed"}));
  EXPECT_EQ(scan({{"x", {1, 2}}}, loss_is_x).best().number, 1);
}

TEST_F(Scan, AnUnknownParameterOrAWrongTypeEndsItAtTheLineThatAsked) {
  const tune::Space space = {{"x", {1, 2.5}}};
  const auto with = [&](const std::function<double(const Trial&)>& ask) {
    return [&, ask] { scan(space, [&](const Trial& t) { return Scores{{"val_loss", ask(t)}}; }); };
  };
  const auto [typo, line] = std::pair([](const Trial& t) { return t.real("y"); }, this_line());
  EXPECT_TRUE(fails_with(with(typo), {line, "no parameter \"y\"", "\"x\""}));
  EXPECT_TRUE(fails_with(with([](const Trial& t) { return t.integer("x"); }), {"2.5", "an int"}));
  EXPECT_EQ(column("x"), Words{"1"});
}

TEST_F(Scan, AnUnknownMetricEndsItAfterOneTrialWhichIsKept) {
  int calls = 0;
  const auto trial = [&](const Trial& trial) { return ++calls, loss_is_x(trial); };
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(fails_with([&] { scan({{"x", {1, 2, 3}}}, trial, {.metric = "val_los"}); },
                           {"\"val_los\"", "\"val_loss\""}));
  }
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(scan({{"x", {1, 2, 3}}}, trial).trials.size(), 3);
  EXPECT_EQ(calls, 3);
}

TEST_F(Scan, ARestartWithAnotherSpaceOrSettingIsRefusedAndLosesNothing) {
  const tune::Space space = {{"x", {1, 2}}, {"y", {3}}};
  scan(space, loss_is_x);
  const std::string table = read_text(folder / "trials.csv");
  const auto refused = [&](const tune::Space& other, const tune::ScanOptions& options,
                           const Words& parts) {
    return fails_with([&] { scan(other, loss_is_x, options); }, parts);
  };
  EXPECT_TRUE(refused({{"x", {1, 4}}, {"y", {3}}}, {}, {"x = 1,2", "x = 1,4", folder.string()}));
  EXPECT_TRUE(refused({{"y", {3}}, {"x", {1, 2}}}, {}, {"\"y\", \"x\""}));
  EXPECT_TRUE(refused(space, {.trials = 2}, {"of the grid", "at random"}));
  EXPECT_TRUE(refused(space, {.halving = 2}, {"no halving"}));
  EXPECT_TRUE(refused(space, {.settings = {{"data", "b"}}}, {"data b"}));
  EXPECT_EQ(scan(space, [](const Trial&) { return Scores(); }).trials.size(), 2);
  EXPECT_EQ(read_text(folder / "trials.csv"), table);

  scan({{"x", {7}}}, loss_is_x, {.overwrite = true});
  EXPECT_EQ(column("x"), Words{"7"});
  EXPECT_FALSE(fs::exists(folder / "trials/0002"));
}

TEST_F(Scan, ARestartMayAskForMoreTrialsOrRankByAnotherScore) {
  int calls = 0;
  const auto trial = [&](const Trial& trial) -> Scores {
    ++calls;
    write_file(trial.folder() / "x", trial.text("x"));
    return {{"val_loss", trial.real("x")}, {"gain", trial.real("x")}};
  };
  const tune::Space space = {{"x", {1, 2, 3, 4}}};
  scan(space, trial, {.trials = 2});
  scan(space, trial, {.trials = 4});
  EXPECT_EQ(read_text(folder / "best/x"), "1");
  EXPECT_EQ(scan(space, trial, {.metric = "gain", .trials = 1}).trials.size(), 4);
  EXPECT_EQ(read_text(folder / "best/x"), "4");
  EXPECT_EQ(calls, 4);
}

TEST_F(Scan, AFolderThatIsAnothersOrInUseOrDamagedIsLeftAlone) {
  const auto again = [&] { scan({{"x", {1, 2}}}, loss_is_x); };
  write_text(folder / "trials/notes.txt", "mine");
  EXPECT_TRUE(
      fails_with([&] { scan({{"x", {1}}}, loss_is_x, {.overwrite = true}); }, {"not from a scan"}));
  EXPECT_TRUE(fs::remove(folder / "trials/notes.txt") && fs::remove(folder / "trials"));
  again();
  {
    const FolderLock lock(folder);
    EXPECT_TRUE(fails_with(again, {"in use"}));
  }
  write_text(folder / "trials/0002/trial.json", R"({"format": "lockstep-trial", "version": 2})");
  EXPECT_TRUE(fails_with(again, {"0002/trial.json", "version 2"}));
  write_text(folder / "trials/0002/trial.json", R"({"format": "lockst)");
  EXPECT_TRUE(fails_with(again, {"0002/trial.json is damaged", "Remove its folder"}));
  fs::remove_all(folder / "trials/0002");
  again();
  EXPECT_EQ(column("val_loss"), (Words{"1", "2"}));
}

TEST_F(Scan, ReadsTheFilesOfFormatVersionOne) {
  write_text(folder / "scan.json", R"({"format": "lockstep-scan", "version": 1, "settings":
      {"the parameters": "\"x\"", "x =": "1,2", "a search": "of the grid"}})");
  write_text(folder / "trials/0001/trial.json", R"({"format": "lockstep-trial", "version": 1,
      "parameters": {"x": "1"}, "rounds": [{"val_loss": 9}], "error": "", "threads": 5, "seconds": 1})");
  scan({{"x", {1, 2}}}, loss_is_x, {.threads = 1});
  EXPECT_EQ(column("val_loss"), (Words{"9", "2"}));
  EXPECT_EQ(column("threads"), (Words{"5", "1"}));
}

TEST_F(Scan, ATimeLimitLetsNoFurtherTrialBeginAndTheSameCallGoesOn) {
  const tune::Space space = {{"x", {3, 2, 1}}};
  for (std::size_t count = 1; count <= 3; ++count) {
    const tune::Results results = scan(space, loss_is_x, {.time_limit = nanoseconds(1)});
    EXPECT_EQ(results.trials.size(), count);
    EXPECT_EQ(results.finished, count == 3);
    EXPECT_EQ(results.best().number, count);
  }
  const tune::ScanOptions by_time_alone{.time_limit = nanoseconds(1), .overwrite = true};
  EXPECT_FALSE(scan({{"x", tune::uniform(0, 1)}}, loss_is_x, by_time_alone).finished);
}

TEST_F(Scan, HalvingGivesTheBestThirdThreeTimesTheEpochs) {
  std::map<int, std::vector<int>> by_epochs;
  const auto trial = [&](const Trial& trial) -> Scores {
    const int x = trial.integer("x");
    const int epochs = trial.epochs(9);
    by_epochs[epochs].push_back(x);
    if (x == 1 && epochs == 3) throw Error("diverged");
    // The lowest lead at first, but of those the highest last.
    return {{"val_loss", epochs == 1 ? x : -x}};
  };
  const tune::Results results = scan({{"x", tune::steps(0, 27, 27)}}, trial, {.halving = 3});
  EXPECT_EQ(by_epochs[1].size(), 27);
  EXPECT_EQ(by_epochs[3], (std::vector{0, 1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(by_epochs[9], (std::vector{6, 7, 8}));
  EXPECT_EQ(results.best().parameters["x"], "8");
  EXPECT_EQ(std::ranges::count(column("status"), "stopped"), 23);
  EXPECT_EQ(column("status")[1] + column("round")[1], "failed2");

  by_epochs.clear();
  const std::string table = read_text(folder / "trials.csv");
  scan({{"x", tune::steps(0, 27, 27)}}, trial, {.halving = 3});
  EXPECT_TRUE(by_epochs.empty());
  EXPECT_EQ(read_text(folder / "trials.csv"), table);
}

}  // namespace
}  // namespace lockstep::test
