// Whole competitions from the folder "cases" of the test data, each in two commands.
#include <cmath>
#include <set>

#include "cli/sheets.hpp"
#include "support/pretrained.hpp"

namespace lockstep::test {
namespace {

const std::string small =
    " --model small-cnn --size 32 --epochs 15 --batch 12 --threads 1 --out run";

class Jobs : public InFolder {
 protected:
  void SetUp() override { LOCKSTEP_NEEDS_TEST_DATA(); }

  /// The submission's answers beside the solution's. It must have the sample's header and ids.
  std::vector<std::pair<std::string, std::string>> submit(const std::string& job,
                                                          const std::string& first,
                                                          const std::string& second) {
    fs::create_directory_symlink(data_dir() / "cases" / job, dir / "job");
    const Outcome outcome = sh(fmt::format(
        "lockstep {}; lockstep {} --like job/sample_submission.csv --out out.csv", first, second));
    EXPECT_TRUE(ends(outcome, 0, {"Taking the form"}));
    const Table sample = csv("job/sample_submission.csv");
    const Table ours = csv("out.csv");
    EXPECT_EQ(ours.size(), sample.size());
    EXPECT_EQ(ours[0], sample[0]);
    std::map<std::string, std::string> solution;
    for (const Words& row :
         fs::exists(dir / "job/solution.csv") ? csv("job/solution.csv") : Table())
      solution[row[0]] = row[1];
    std::vector<std::pair<std::string, std::string>> pairs;
    for (std::size_t i = 1; i < ours.size(); ++i) {
      EXPECT_EQ(ours[i][0], sample.at(i)[0]);
      pairs.emplace_back(ours[i][1], solution[ours[i][0]]);
    }
    return pairs;
  }

  static double rmse_of(const std::vector<std::pair<std::string, std::string>>& pairs) {
    double squares = 0;
    for (const auto& [ours, right] : pairs)
      squares += std::pow(std::stod(ours) - std::stod(right), 2);
    return std::sqrt(squares / static_cast<double>(pairs.size()));
  }
};

TEST_F(Jobs, Tags) {
  const auto pairs =
      submit("job_tags", "train job/train.csv --task multi-label --val-split 0.2" + small,
             "predict run job/test_images");
  double f1 = 0;
  for (const std::string tag : {"bar", "cross", "disc", "framed"}) {
    double hits = 0;
    double chances = 0;
    for (const auto& [ours, right] : pairs) {
      const auto said = std::ranges::count(words_of(ours), tag);
      const auto is_so = std::ranges::count(words_of(right), tag);
      hits += static_cast<double>(2 * said * is_so);
      chances += static_cast<double>(said + is_so);
    }
    f1 += hits / chances / 4;
  }
  EXPECT_GE(f1, 0.9);
}

TEST_F(Jobs, AQuantity) {
  EXPECT_LT(
      rmse_of(submit("job_quantity", "train job/train.csv --task regress --label Score" + small,
                     "predict run job/test")),
      10);
}

TEST_F(Jobs, Patients) {
  const auto pairs = submit("job_patients",
                            "train job/train.csv --folds 3 --group patient_id --metric auc" + small,
                            "predict run job/jpeg/test");
  double ordered = 0;
  double all = 0;
  for (const auto& [high, yes] : pairs) {
    for (const auto& [low, no] : pairs) {
      if (yes != "1" || no != "0") continue;
      ordered += std::stod(high) > std::stod(low) ? 1 : 0;
      all += 1;
    }
  }
  EXPECT_GE(ordered / all, 0.95);
  const Table listed = csv("job/train.csv");
  const Table out_of_fold = csv("run/out_of_fold.csv");
  std::map<std::string, std::set<std::string>> folds;
  for (std::size_t i = 1; i < listed.size(); ++i)
    folds[listed[i][1]].insert(out_of_fold.at(i).back());
  for (const auto& [patient, own] : folds) EXPECT_EQ(own.size(), 1) << patient;
}

TEST_F(Jobs, PixelColumns) {
  const auto pairs =
      submit("job_pixel_columns", "train job/train.csv --raw-shape 16x16 --threads 1 --out run",
             "predict run job/test.csv");
  EXPECT_GE(
      std::ranges::count_if(pairs, [](const auto& pair) { return pair.first == pair.second; }),
      0.95 * pairs.size());
  EXPECT_EQ(recipes::Run(run).options().model, "small-cnn");
}

TEST_F(Jobs, RetrievalAmongHashFolders) {
  const auto pairs = submit("job_hash_folders", "train job/train.csv" + small,
                            "retrieve run --index job/index --queries job/test");
  std::multiset<std::string> stems;
  for (const auto& entry : fs::recursive_directory_iterator(dir / "job/index")) {
    if (entry.is_regular_file()) stems.insert(entry.path().stem());
  }
  for (const auto& [ours, right] : pairs) {
    const Words found = words_of(ours);
    EXPECT_EQ(std::multiset(found.begin(), found.end()), stems);
  }
}

TEST_F(Jobs, AMixedTable) {
  EXPECT_LT(rmse_of(submit("job_mixed_table",
                           "train job/train.csv --task regress --label Price --out run",
                           "predict run job/test.csv")),
            12000);
}

TEST_F(Jobs, TheManualsCommandsForTheFlowersRunInSmall) {
  const std::string page = read_text(LOCKSTEP_EXAMPLES "/../docs/competitions.md");
  std::istringstream lines(page.substr(page.find("## The flowers, step by step")));
  const std::string pretrained = write_pretrained(dir / "weights");
  for (const std::string split : {"train", "val", "test"}) {
    const fs::path shards = data_dir() / "flowers/tfrecords-jpeg-192x192" / split;
    const data::Dataset records = data::tfrecords(shards).shard(0, split == "train" ? 50 : 30);
    Words all;
    for (std::int64_t i = 0; i < records.examples(); ++i)
      all.push_back(example_bytes(records.example(i)));
    write_text(dir / "flowers" / split / "0.tfrec", tfrecord_bytes(all));
  }
  write_text(dir / "flowers/classes.txt", "daisy\ndandelion\nrose\nsunflower\ntulip\n");
  const Array ids = data::tfrecords(dir / "flowers/test").column("id");
  write_rows("flowers/sample_submission.csv", "id,label", static_cast<int>(ids.elements()),
             [&](int i) { return ids.values<std::string>()[i] + ",0"; });
  const Named<std::string> smaller = {
      {"--folds 5", "--folds 2"},
      {"--size 224", "--size 48 --epochs 2"},
      {"--preset fast", "--preset fast --size 32 --weights " + pretrained},
      {"--model convnext_tiny", ""},
      {"--min-confidence 0.95", "--min-confidence 0.2"}};
  int commands = 0;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("lockstep ")) continue;
    for (std::string more; line.ends_with('\\') && std::getline(lines, more);)
      line.replace(line.size() - 1, 1, more);
    for (const auto& [large, reduced] : smaller) {
      if (const std::size_t at = line.find(large); at != std::string::npos)
        line.replace(at, large.size(), reduced);
    }
    ASSERT_TRUE(ends(sh(line), 0)) << line;
    ++commands;
  }
  EXPECT_GE(commands, 7);
  EXPECT_EQ(csv("submission.csv").size(), ids.elements() + 1);
}

}  // namespace
}  // namespace lockstep::test
