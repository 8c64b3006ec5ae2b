// No command removes or replaces a file that is not ours, or one that it reads.
#include <map>

#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

class OwnFiles : public Cli {
 protected:
  [[nodiscard]] Outcome writing(const std::string& command, Words options = {}) const {
    Words words = {command, images, "--out", run};
    if (command == "pack") {
      words.insert(words.begin(), "data");
    } else {
      words.insert(words.end(), {"--model", "mlp", "--hidden", "2", "--epochs", "1"});
    }
    if (command == "scan") words.insert(words.end(), {"--try", "lr=0.1,0.01"});
    words.insert(words.end(), options.begin(), options.end());
    return lockstep(words);
  }
};

/// What other tools write under the names that ours have.
std::string foreign_contents(const fs::path& name, Random& random) {
  if (random.below(4) == 0) return random.below(2) == 0 ? "" : "not ours";
  if (name.extension() == ".json") return R"({"format": "theirs", "version": 1})";
  if (name.extension() == ".html") return "<!doctype html>\n<html lang=\"en\">\n<p>Mine</p>";
  if (name.extension() == ".csv") return "id,epoch,loss,fold\n1,1,0.5,0\n";
  if (name.extension() == ".tfrec") {
    return tfrecord_bytes({record(dot_png(), 0, "mine")});
  }
  const std::string header = R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})";
  return little_endian(header.size(), 8) + header + "1234";
}

TEST_F(OwnFiles, ForeignFilesOfOurNamesOutlastEveryCommand) {
  Words names = {"scan.json",
                 "trials.csv",
                 "part-00000-of-00001.tfrec",
                 "part-00007-of-00009.tfrec",
                 ".packing/part-00000-of-00001.tfrec",
                 ".best/config.json",
                 "best/trial.json",
                 "best/submission.csv",
                 "trials/notes.txt",
                 "trials/0001/trial.json"};
  for (const std::string place : {"", "fold-1/", "fold-3/", "best/", "trials/0001/"}) {
    for (const std::string name :
         {"config.json", "weights.safetensors", "history.csv", "report.html", "folds.csv",
          "out_of_fold.csv", "checkpoints/000001.safetensors", "checkpoints/001000.safetensors.bak",
          "checkpoints/000002.safetensors.damaged", "logs/events.out.tfevents.1.host.1",
          "logs/events.out.tfevents.1.000000.1",
          "features/0123456789abcdef-000000000.safetensors"}) {
      names.push_back(place + name);
    }
  }
  const std::pair<std::string, Words> commands[] = {
      {"train", {}}, {"train", {"--folds", "2"}}, {"scan", {}}, {"pack", {}}};
  Random random(19);
  int successes = 0;
  for (int round = 0; round < 48; ++round) {
    const auto& [command, options] = commands[round % std::size(commands)];
    fs::remove_all(run);
    // Every other time they lie among the files of an earlier start.
    if (random.below(2) == 0) {
      ASSERT_TRUE(ends(writing(command, options), 0));
    }
    std::map<fs::path, std::string> planted;
    const std::int64_t one_in = round % 3 == 0 ? 2 : 12;
    for (const std::string& name : names) {
      const fs::path file = fs::path(run) / name;
      if (random.below(one_in) != 0 || fs::exists(file)) continue;
      write_text(file, planted[file] = foreign_contents(name, random));
    }
    for (const bool overwrite : {false, true}) {
      Words all = options;
      if (overwrite) all.emplace_back("--overwrite");
      const Outcome outcome = writing(command, all);
      EXPECT_LE(outcome.status, 1) << outcome;
      successes += outcome.status == 0 ? 1 : 0;
      for (const auto& [file, contents] : planted) {
        ASSERT_TRUE(fs::exists(file) && read_text(file) == contents)
            << file << " in round " << round << ": " << outcome;
      }
    }
  }
  // Refusing everything would keep them too.
  EXPECT_GT(successes, 30);
}

TEST_F(OwnFiles, DataCalledFoldsCsvInTheRunsFolderIsTrainedOnAndKept) {
  const std::string rows = read_text(LOCKSTEP_EXAMPLES "/iris.csv");
  write_text(run + "/folds.csv", rows);
  for (int start = 0; start < 2; ++start) {
    EXPECT_TRUE(ends(train(run + "/folds.csv", {"--epochs", "1", "--overwrite"}), 0));
  }
  EXPECT_TRUE(ends(train(run + "/folds.csv", {"--folds", "2", "--overwrite"}), 1,
                   {"folds.csv", "left alone"}));
  EXPECT_EQ(read_text(run + "/folds.csv"), rows);
}

TEST_F(OwnFiles, AnOldRunOrScanStaysUnlessTheNewOptionsFit) {
  for (const std::string command : {"train", "scan"}) {
    fs::remove_all(run);
    ASSERT_TRUE(ends(writing(command), 0));
    const std::string kept = run + (command == "scan" ? "/best" : "") + "/weights.safetensors";
    for (const Words& options :
         {Words{"--folds", "200"}, Words{"--pool", "max"}, Words{"--hidden", "1000000,1000000"}}) {
      Words all = options;
      all.emplace_back("--overwrite");
      EXPECT_NE(writing(command, all).status, 0);
      EXPECT_TRUE(fs::exists(kept)) << command << ' ' << options[0];
    }
  }
}

TEST_F(OwnFiles, OverwritingSparesAFileOfOursThatIsTheInput) {
  ASSERT_TRUE(ends(train(LOCKSTEP_EXAMPLES "/iris.csv", {"--epochs", "1", "--folds", "2"}), 0));
  const std::string file = run + "/out_of_fold.csv";
  EXPECT_TRUE(ends(train(file, {"--epochs", "1", "--overwrite"}), 2, {file, "is an input"}));
  EXPECT_TRUE(fs::exists(file));
}

TEST_F(OwnFiles, NoOutputReplacesAShardAnImageOrAFileOfTheRun) {
  ASSERT_TRUE(ends(writing("train"), 0));
  const std::string shards = at("shards");
  ASSERT_TRUE(ends(lockstep({"data", "pack", images, "--out", shards}), 0));
  const std::string shard = shards + "/part-00000-of-00001.tfrec";
  const std::string image = images + "/down/1.png";
  fs::create_symlink(image, at("link.png"));
  for (const Words& words :
       {Words{"predict", run, shards, "--out", shard},
        Words{"predict", run, images, "--out", image},
        Words{"predict", run, images, "--out", run + "/weights.safetensors"},
        Words{"predict", run, images, "--out", run + "/history.csv"},
        Words{"export", run, "--format", "stablehlo", "--out", run + "/config.json"},
        Words{"retrieve", run, "--index", shards, "--queries", images, "--out", shard},
        Words{"data", "inspect", images, "--preview", at("link.png")}}) {
    const std::string before = read_text(words.back());
    EXPECT_TRUE(ends(lockstep(words), 2, {"is an input"})) << words.back();
    EXPECT_EQ(read_text(words.back()), before);
  }
  const std::string before = read_text(shard);
  EXPECT_TRUE(
      ends(lockstep({"data", "pack", shards, "--out", shards, "--overwrite", "--size", "2"}), 2,
           {"is an input"}));
  EXPECT_EQ(read_text(shard), before);
}

TEST_F(OwnFiles, ASecondPackIntoOneFolderIsRefusedAndALaterOneReplacesAllShards) {
  {
    const FolderLock first(run);
    EXPECT_TRUE(ends(writing("pack"), 1, {"in use"}));
  }
  ASSERT_TRUE(ends(writing("pack", {"--shards", "3"}), 0));
  ASSERT_TRUE(ends(writing("pack", {"--shards", "2", "--overwrite"}), 0));
  EXPECT_EQ(data::tfrecords(run).examples(), 8);
  for (int start = 0; start < 2; ++start) {
    EXPECT_TRUE(ends(lockstep({"data", "pack", images + "/down", "--out", run, "--overwrite"}), 0));
  }
  EXPECT_EQ(data::tfrecords(run).example(0).names(), (Words{"id", "image"}));
}

TEST_F(OwnFiles, TheModelIsSavedThoughTheLastValidationImageIsBroken) {
  Words records;
  for (int i = 0; i < 129; ++i) {
    records.push_back(
        record(i < 128 ? stripes(i % 2, i % 50) : "\x89PNG", i % 2, std::to_string(i)));
  }
  write_text(at("a.tfrec"), tfrecord_bytes(records));
  EXPECT_TRUE(ends(train(at("a.tfrec"), {"--val", at("a.tfrec"), "--skip-bad-records", "--model",
                                         "mlp", "--epochs", "1"}),
                   0, {"Skipped 1"}));
  EXPECT_NE(recipes::Run(run).report().find("128 validation images"), std::string::npos);
}

TEST_F(OwnFiles, AReportThatCannotBeMadeCostsNoModel) {
  const Words options = {"--folds", "2", "--model", "mlp", "--epochs", "1"};
  ASSERT_TRUE(ends(train(images, options), 0));
  const std::string whole = weights();
  fs::remove_all(run);
  // It is suspended in the final model, whose report needs the folds' predictions.
  const auto past_the_folds = [&] { return fs::exists(run + "/folds.csv"); };
  recipes::Options same{.out = run, .folds = 2, .model = "mlp", .epochs = 1, .verbose = false};
  same.should_suspend = past_the_folds;
  EXPECT_THROW(recipes::train(images, same), Suspended);
  fs::remove(run + "/out_of_fold.csv");
  EXPECT_TRUE(ends(train(images, options), 0, {"The model is saved, but has no report"}));
  EXPECT_EQ(weights(), whole);
}

}  // namespace
}  // namespace lockstep::test
