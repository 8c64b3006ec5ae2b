#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

/// The run's descriptor is an image's two pixels, so that rankings follow from their angles.
class Retrieve : public Cli {
 protected:
  Retrieve() {
    save_model(run, 0);
    put("index/a/near 1%.png", 200, 20);
    put("index/a/far.png", 20, 200);
    put("index/b/between.png", 100, 100);
    put("queries/a/q.png", 200, 0);
    put("queries/b/r.png", 90, 100);
    put("queries/new/s.png", 0, 200);
  }

  static void save_model(const std::string& folder, std::uint64_t seed) {
    Sequential(input("pixels", {1, 2, 1}, u8), {Flatten(), Dense(2)}, {.seed = seed}).save(folder);
  }

  void put(const std::string& name, std::uint8_t left, std::uint8_t right) const {
    write_text(dir / name, image::encode_png(Array({1, 2}, {left, right})));
  }

  [[nodiscard]] Outcome retrieve(const std::string& index, const std::string& queries,
                                 Words options = {}) const {
    options.insert(options.begin(),
                   {"retrieve", run, "--index", at(index), "--queries", at(queries)});
    return lockstep(options);
  }
};

TEST_F(Retrieve, WritesRankedIdsAndScoresLabelsThatTheRunNeverSaw) {
  const Outcome outcome = retrieve("index", "queries", {"--json", "--top", "2", "--out", at("m")});
  ASSERT_TRUE(ends(outcome, 0));
  // The first query's hits are at ranks 1 and 3, the second's is at 1, and the third has none.
  EXPECT_NEAR(number_after("\"map\":", outcome.out), ((1 + 2.0 / 3) / 2 + 1) / 2, 1e-12);
  EXPECT_EQ(read_text(dir / "m"),
            "id,images\n"
            "a/q.png,a/near%201%25.png b/between.png\n"
            "b/r.png,b/between.png a/far.png\n"
            "new/s.png,a/far.png b/between.png\n");
}

TEST_F(Retrieve, PrintsTheMatchesWithoutAFileAndNoMapWithoutLabels) {
  EXPECT_EQ(retrieve("index", "queries/b", {"--top", "2"}).out,
            "r.png: b/between.png a/far.png\nindex 3\nqueries 1\n");
  EXPECT_EQ(retrieve("index", "queries/a/q.png", {"--top", "1", "--json"}).out,
            R"({"index":3,"queries":1,"matches":[{"id":"q.png","images":["a/near 1%.png"]}]})"
            "\n");
}

TEST_F(Retrieve, ASavedIndexGivesTheSameResultsButOnlyToItsOwnRun) {
  const Outcome first = retrieve("index", "queries", {"--save-index", at("i.safetensors")});
  ASSERT_TRUE(ends(first, 0));
  EXPECT_EQ(retrieve("i.safetensors", "queries").out, first.out);
  EXPECT_TRUE(ends(retrieve("i.safetensors", "queries", {"--rerank"}), 2, {"images"}));
  EXPECT_TRUE(ends(retrieve("run/weights.safetensors", "queries"), 1, {"weights.safetensors"}));
  save_model(run = at("other"), 1);
  EXPECT_TRUE(ends(retrieve("i.safetensors", "queries"), 1, {"other weights"}));
}

TEST_F(Retrieve, ABadImageIsNamedOrSkippedAndLocalFeaturesNeedABackbone) {
  EXPECT_TRUE(ends(retrieve("index", "queries", {"--rerank"}), 1, {"backbone"}));
  EXPECT_TRUE(ends(retrieve("index", "queries", {"--picture", "pair.gif"}), 2, {".png"}));
  const std::string whole = retrieve("index", "queries").out;
  write_text(dir / "index/a/broken.png", "not an image");
  EXPECT_TRUE(ends(retrieve("index", "queries"), 1, {"broken.png"}));
  EXPECT_EQ(retrieve("index", "queries", {"--skip-bad-records"}).out, whole);
}

TEST_F(Cli, DelfTrainsKeepsSparseIdsAndServesEveryCommand) {
  write_text(dir / "train-00000-of-00001",
             tfrecord_bytes({record(stripes(0, 0), 203092, "a"), record(stripes(1, 0), 27, "b"),
                             record(stripes(0, 9), 203092, "c"), record(stripes(1, 9), 27, "d")}));
  const std::string data = at("train-00000-of-00001");
  const Outcome trained = train(data, {"--model", "delf", "--backbone", "resnet18", "--weights",
                                       "none", "--size", "32", "--epochs", "1", "--val", data});
  ASSERT_TRUE(ends(trained, 0, {"--pool gem", "--head cosine", "--loss arcface"}));
  EXPECT_GT(number_after("reconstruction_loss", trained.out), 0);
  EXPECT_EQ(load(run).classes(), (Words{"27", "203092"}));
  EXPECT_NEAR(number_after("loss", lockstep({"evaluate", run, data}).out),
              number_after("val_loss", trained.out), 1e-4);

  const Outcome found = lockstep({"retrieve", run, "--index", data, "--queries", data, "--rerank",
                                  "--picture", at("pair.png")});
  ASSERT_TRUE(ends(found, 0, {"inliers"}));
  EXPECT_EQ(number_after("global_map", found.out), 1);
  EXPECT_EQ(number_after("\nmap", found.out), 1);
  EXPECT_EQ(image::read(dir / "pair.png").shape(), (Shape{480, 2 * 480 + 16, 3}));
}

TEST_F(Cli, ArcFaceBringsACosineHeadToAnyModelAndOptionsThatDoNotFitAreRefused) {
  ASSERT_TRUE(ends(train(images, {"--loss", "arcface", "--epochs", "1"}), 0, {"--head cosine"}));
  EXPECT_EQ(load(run).layer("head").weights().names(), Words{"kernel"});
  EXPECT_TRUE(ends(lockstep({"evaluate", run, images}), 0));
  run = at("other");
  EXPECT_TRUE(ends(train(images, {"--loss", "arcface", "--head", "dense"}), 2, {"--head cosine"}));
  EXPECT_TRUE(ends(train(images, {"--backbone", "resnet18"}), 2, {"--model delf"}));
  EXPECT_TRUE(ends(train(images, {"--model", "delf", "--augment", "mixup"}), 2, {"mixup"}));
}

}  // namespace
}  // namespace lockstep::test
