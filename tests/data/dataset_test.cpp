#include <atomic>
#include <set>

#include "data/streams.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using namespace std::chrono_literals;

bool comes_true(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 20'000 && !condition(); ++tries) std::this_thread::sleep_for(1ms);
  return condition();
}

TEST(Dataset, TheLastBatchIsShortUnlessItIsDropped) {
  const data::Dataset kept = counting(7).batch(3);
  EXPECT_EQ(kept.pass(0).size(), 3);
  EXPECT_EQ(kept.pass(0)[2].rows(), 1);
  EXPECT_EQ(stream(kept), count_to(7));
  const data::Dataset dropped = counting(7).batch(3, {.drop_remainder = true});
  EXPECT_EQ(dropped.examples(), 6);
  EXPECT_EQ(stream(dropped), count_to(6));
}

TEST(Dataset, TakeKeepsTheFirstExamples) {
  EXPECT_EQ(stream(counting(9).take(4).batch(3)), count_to(4));
  EXPECT_EQ(counting(9).take(100).examples(), 9);
}

TEST(Dataset, GatheringFromArraysEqualsStackingTheirRows) {
  const data::Dataset dataset =
      data::arrays({{"x", uniform({3, 2, 2}, 1)},
                    {"tags", Array({3, 2}, std::vector<std::string>{"a", "b", "c", "d", "e", "f"})},
                    {"none", Array(f32, {3, 0})}})
          .shuffle();
  const Arrays gathered = dataset.batch(3).pass(0)[0].read();
  EXPECT_EQ(gathered, dataset.map(unchanged).batch(3).pass(0)[0].read());
  EXPECT_EQ(gathered["tags"].row(1), dataset.example(1)["tags"]);
}

TEST(Dataset, AMapThatWritesInPlaceLeavesTheSourceAlone) {
  const data::Dataset source = counting(3);
  const auto add_ten = [](Arrays example) {
    Array number = example["n"];
    example.erase("n");
    number.mutable_values<std::int32_t>()[0] += 10;
    return Arrays{{"n", number}};
  };
  EXPECT_EQ(stream(source.map(add_ten).batch(2)), (Numbers{10, 11, 12}));
  EXPECT_EQ(stream(source.batch(2)), count_to(3));
}

TEST(Shuffle, IsAPermutationThatDependsOnSeedAndPassAlone) {
  const data::Dataset dataset = counting(50).shuffle().batch(8);
  const Numbers order = stream(dataset);
  EXPECT_TRUE(std::ranges::is_permutation(order, count_to(50)));
  EXPECT_EQ(stream(counting(50).shuffle().batch(5)), order);
  EXPECT_NE(stream(dataset, "n", 1), order);
  EXPECT_NE(stream(dataset.with_seed(1)), order);
  EXPECT_EQ(stream(dataset.with_seed(1)), stream(counting(50).with_seed(1).shuffle().batch(8)));
}

TEST(Shuffle, EveryOrderIsEquallyLikely) {
  const data::Dataset dataset = counting(3).shuffle().batch(3);
  std::multiset<Numbers> orders;
  for (int pass = 0; pass < 3000; ++pass) orders.insert(stream(dataset, "n", pass));
  Numbers order = count_to(3);
  do {
    EXPECT_NEAR(orders.count(order), 500, 80);  // four standard deviations
  } while (std::ranges::next_permutation(order).found);
}

TEST(RandomStage, DrawsAnewForEachExampleStagePassAndSeed) {
  const data::Dataset dataset = counting(10).map(draw("a")).map(draw("b")).batch(4);
  std::set<int> draws;
  for (const Numbers& some : {stream(dataset, "a"), stream(dataset, "b"), stream(dataset, "a", 1),
                              stream(dataset.with_seed(1), "a")}) {
    draws.insert(some.begin(), some.end());
  }
  EXPECT_EQ(draws.size(), 40);
}

TEST(RandomStage, FollowsTheExampleAndNotItsPosition) {
  const Numbers in_order = stream(counting(20).take(20).map(draw("a")).batch(6), "a");
  const data::Dataset shuffled = counting(20).shuffle().map(draw("a")).batch(6);
  const Numbers order = stream(shuffled);
  const Numbers draws = stream(shuffled, "a");
  for (int i = 0; i < 20; ++i) EXPECT_EQ(draws[i], in_order[order[i]]);
}

TEST(Pass, TheStreamIsTheSameForAnyThreadsAndParts) {
  const data::Dataset dataset = counting(37).shuffle().map(slowly).map(draw("a")).batch(6);
  Numbers expected(37);
  for (int i = 0; i < 37; ++i) expected[i] = static_cast<int>(dataset.example(i)["a"].item());
  for (const data::PrefetchOptions options : {data::PrefetchOptions{0, 1}, {2, 3}, {9, 8}}) {
    for (const int parts : {1, 4, 8}) {
      EXPECT_EQ(stream(dataset.prefetch(options), "a", 0, parts), expected);
    }
  }
}

TEST(Pass, AnEmptyShareHasEveryFeatureWithNoRows) {
  const data::Dataset table =
      data::arrays({{"x", Array(u8, {5, 2, 3})}, {"id", Array(bytes, {5})}});
  for (const data::Dataset& dataset : {table, table.map(unchanged)}) {
    const data::Batch batch = dataset.batch(5).pass(0)[0];
    EXPECT_EQ(batch.read_part(2, 4)["x"].shape(), (Shape{1, 2, 3}));
    EXPECT_EQ(batch.read_part(3, 4),
              (Arrays{{"x", Array(u8, {0, 2, 3})}, {"id", Array(bytes, {0})}}));
  }
}

TEST(Pass, DecodesAheadFromTheFirstReadAndForItsShareAlone) {
  std::atomic<int> decoded = 0;
  std::atomic<int> of_the_other_share = 0;
  const auto count = [&](Arrays example) {
    if (static_cast<int>(example["n"].item()) % 4 < 2) ++of_the_other_share;
    ++decoded;
    return example;
  };
  {
    const data::Pass pass = counting(40).map(count).batch(4).prefetch({.batches = 2}).pass(0);
    const data::Batch batch = pass[0];
    EXPECT_EQ(decoded, 0);
    EXPECT_EQ(values_of(batch.read_part(1, 2)["n"]), (Numbers{2, 3}));
    EXPECT_TRUE(comes_true([&] { return decoded == 6; }));
    EXPECT_EQ(values_of(batch.read_part(1, 2)["n"]), (Numbers{2, 3}));
  }
  EXPECT_EQ(decoded, 6);
  EXPECT_EQ(of_the_other_share, 0);
}

TEST(Pass, TheReaderDecodesBesideTheWorkers) {
  std::atomic<int> arrived = 0;
  const auto meet = [&](Arrays example) {
    ++arrived;
    EXPECT_TRUE(comes_true([&] { return arrived == 3; }));
    return example;
  };
  EXPECT_EQ(stream(counting(3).map(meet).batch(3).prefetch({.threads = 2})), count_to(3));
}

TEST(Pass, BatchesMayBeReadInAnyOrderFromSeveralThreads) {
  const data::Pass pass = counting(40).map(slowly).batch(2).pass(0);
  const auto read_all = [&](int step) {
    for (int i = 0; i < 20; ++i) {
      const int position = i * step % 20;
      EXPECT_EQ(values_of(pass[position].read()["n"]), (Numbers{2 * position, 2 * position + 1}));
    }
  };
  std::thread other(read_all, 7);
  read_all(1);
  other.join();
}

TEST(Batch, OutlivesItsPassAndCanBeReadTwice) {
  const data::Batch batch = counting(5).map(slowly).batch(3).pass(0)[1];
  EXPECT_EQ(values_of(batch.read()["n"]), (Numbers{3, 4}));
  EXPECT_EQ(values_of(batch.read()["n"]), (Numbers{3, 4}));
  EXPECT_EQ(batch.describe(1), "row 4");
}

TEST(Batch, TheFirstFailingRowIsReportedAtItsMapWhateverTheThreads) {
  const auto refuse = [](Arrays example) {
    if (example["n"].item() == 9) std::this_thread::sleep_for(5ms);
    if (example["n"].item() >= 9) throw std::runtime_error("too big");
    return example;
  };
  const auto [dataset, line] = std::pair(counting(16).map(refuse).map(slowly), this_line());
  for (const int threads : {1, 2, 8}) {
    const data::Pass pass = dataset.batch(8).prefetch({.threads = threads}).pass(0);
    EXPECT_EQ(values_of(pass[0].read()["n"]), count_to(8));
    EXPECT_TRUE(fails_with([&] { (void)pass[1].read(); }, {line + " row 9: too big"}));
  }
}

TEST(Batch, ImagesOfDifferingSizeNameBothShapesAndTheResize) {
  const auto grow = [](const Arrays& example) {
    return Arrays{{"photo", Array(u8, {4, 5 + static_cast<int>(example["n"].item()), 3})}};
  };
  EXPECT_TRUE(fails_with([&] { stream(counting(2).map(grow).batch(2)); },
                         {"row 1", "u8[4, 6, 3]", "row 0", "u8[4, 5, 3]",
                          "image::decode(\"photo\", {.size = {4, 5}})"}));
}

TEST(Batch, RowsWithOtherFeaturesAreAnError) {
  const auto extend = [](Arrays example) {
    if (example["n"].item() == 1) example.set("extra", Array());
    return example;
  };
  EXPECT_TRUE(
      fails_with([&] { stream(counting(2).map(extend).batch(2)); }, {"row 1", "\"extra\""}));
}

TEST(Dataset, StagesAfterBatchAreRefusedAtTheirLine) {
  const data::Dataset batched = counting(4).batch(2);
  EXPECT_TRUE(
      fails_with([&] { (void)batched.shuffle(); }, {this_line(), "shuffle() before batch"}));
  EXPECT_TRUE(fails_with([&] { (void)batched.map(unchanged); }, {"map() before batch()"}));
  EXPECT_TRUE(fails_with([&] { (void)batched.take(1); }, {"take() before batch()"}));
  EXPECT_TRUE(fails_with([&] { (void)batched.batch(2); }, {"already in batches of 2"}));
}

TEST(Dataset, AnEmptyDatasetIsAnErrorUpFront) {
  EXPECT_TRUE(fails_with([] { data::arrays({}); }, {"at least one feature"}));
  EXPECT_TRUE(fails_with([] { counting(0); }, {"no rows"}));
  EXPECT_TRUE(fails_with([] { (void)counting(3).take(0); }, {"no examples"}));
  EXPECT_TRUE(fails_with([] { (void)counting(3).batch(4, {true}); }, {"do not fill one batch"}));
}

TEST(Dataset, ArgumentsOutOfRangeAreErrors) {
  const data::Dataset dataset = counting(3);
  EXPECT_TRUE(fails_with([] { data::arrays({{"x", Array(f32, {3})}, {"y", Array(f32, {2})}}); },
                         {"\"y\" has 2 rows", "\"x\" has 3"}));
  EXPECT_TRUE(fails_with([&] { (void)dataset.pass(0); }, {"Add .batch("}));
  EXPECT_TRUE(fails_with([&] { (void)dataset.batch(0); }, {"at least one row"}));
  EXPECT_TRUE(fails_with([&] { (void)dataset.prefetch({.threads = -1}); }, {"threads"}));
  EXPECT_TRUE(fails_with([&] { (void)dataset.example(3); }, {"no example 3"}));
  EXPECT_TRUE(fails_with([&] { dataset.batch(2).pass(0)[2]; }, {"no batch 2"}));
  EXPECT_TRUE(
      fails_with([&] { (void)dataset.batch(2).pass(0)[0].read_part(2, 2); }, {"no part 2"}));
}

}  // namespace
}  // namespace lockstep::test
