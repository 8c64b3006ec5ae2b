#include <atomic>
#include <set>

#include "data/skipping.hpp"
#include "data/streams.hpp"
#include "lockstep/splits.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

int number_in(const Arrays& example) { return static_cast<int>(example["n"].item()); }
Numbers all_of(const data::Dataset& dataset, int pass = 0) {
  return stream(dataset.batch(4), "n", pass);
}
std::set<int> distinct(const Numbers& numbers) { return {numbers.begin(), numbers.end()}; }

TEST(MapBatches, SeesWholeBatchesAndMustKeepTheirRows) {
  const auto reversed = [](Arrays batch) {
    Array numbers = batch["n"];
    std::ranges::reverse(numbers.mutable_values<int>());
    batch.set("n", numbers);
    return batch;
  };
  EXPECT_EQ(stream(counting(5).batch(3).map_batches(reversed), "n", 0), (Numbers{2, 1, 0, 4, 3}));
  EXPECT_THROW((void)counting(5).map_batches(reversed), Error);
  const auto shorter = [](const Arrays&) { return Arrays{{"n", Array(i32, {1})}}; };
  EXPECT_THROW(stream(counting(5).batch(3).map_batches(shorter), "n", 0), Error);
}

/// Like `counting`, with the numbers in `bad` failing.
data::Dataset with_bad(int count, const std::set<int>& bad) {
  const auto get = [bad](std::int64_t position) {
    if (bad.contains(position)) throw Error(ErrorKind::bad_data, "rotten", {.hint = "Mend it."});
    return Arrays{{"n", Array::scalar(static_cast<int>(position))}};
  };
  return data::from_function(count, get, {.skip_bad_records = true});
}

TEST(FromFunction, ReadsOnlyWhatIsAskedForAndNamesTheExampleThatFails) {
  std::atomic<int> calls = 0;
  const auto get = [&](std::int64_t position) {
    ++calls;
    if (position == 3) throw std::runtime_error("no such row");
    return Arrays{{"n", Array::scalar(static_cast<int>(10 * position))}};
  };
  const auto [source, line] = std::pair(data::from_function(1'000'000'000, get), this_line());
  EXPECT_EQ(all_of(source.skip(5).take(2)), (Numbers{50, 60}));
  EXPECT_EQ(calls, 2);
  EXPECT_TRUE(fails_with([&] { (void)source.example(3); }, {line + " example 3: no such row"}));
  EXPECT_TRUE(fails_with([&] { data::from_function(0, get); }, {"at least one example"}));
}

TEST(Stages, SkipShardAndConcatenateKnowTheirLength) {
  const std::vector<std::pair<data::Dataset, Numbers>> cases = {
      {counting(5).skip(3), {3, 4}},
      {counting(8).shard(1, 3), {1, 4, 7}},
      {counting(8).shard(2, 3), {2, 5}},
      {counting(2).concatenate(counting(4).skip(1)), {0, 1, 1, 2, 3}},
      {counting(2).repeat(3), {0, 1, 0, 1, 0, 1}},
      {counting(3).repeat().skip(1).shard(1, 2).take(4), {2, 1, 0, 2}}};
  for (const auto& [dataset, expected] : cases) {
    EXPECT_EQ(dataset.examples(), expected.size());
    EXPECT_EQ(dataset.batch(2).batches(), (expected.size() + 1) / 2);
    EXPECT_EQ(all_of(dataset), expected);
    EXPECT_EQ(all_of(dataset.map(unchanged)), expected);
  }
}

TEST(Column, HoldsAFeatureOfEveryGoodExample) {
  EXPECT_EQ(with_bad(5, {1}).column("n"), Array({4}, {0, 2, 3, 4}));
  EXPECT_EQ(counting(5).batch(2, {.drop_remainder = true}).column("n"), Array({4}, count_to(4)));
  EXPECT_TRUE(fails_with([] { (void)counting(2).column("m"); }, {this_line(), "\"m\"", "\"n\""}));
}

TEST(Filter, IsDecidedOnceAndKeepsTheOrder) {
  std::atomic<int> calls = 0;
  const data::Dataset some = counting(100).filter([&](const Arrays& example) {
    ++calls;
    return number_in(example) % 30 == 7;
  });
  EXPECT_EQ(some.examples(), 4);
  EXPECT_EQ(all_of(some, 1), (Numbers{7, 37, 67, 97}));
  EXPECT_EQ(some.batch(4).pass(0)[0].describe(1), "row 37");
  EXPECT_EQ(calls, 100);
}

TEST(Filter, ReportsTheFirstExampleThatItFailsOn) {
  const auto picky = [](const Arrays& example) {
    if (number_in(slowly(example)) >= 15) throw std::runtime_error("too big");
    return true;
  };
  EXPECT_TRUE(fails_with([&] { (void)counting(200).filter(picky); }, {this_line(), "row 15: too"}));
}

TEST(Cache, ReadsEachExampleOnceAndLaterStagesStillVary) {
  std::atomic<int> calls = 0;
  const auto count = [&](Arrays example) {
    ++calls;
    return slowly(std::move(example));
  };
  const data::Dataset dataset = counting(30).map(count).cache().shuffle().map(draw("a")).batch(4);
  EXPECT_EQ(calls, 0);
  EXPECT_NE(stream(dataset, "a", 0), stream(dataset, "a", 1));
  EXPECT_TRUE(std::ranges::is_permutation(stream(dataset, "n", 2), count_to(30)));
  EXPECT_EQ(calls, 30);
}

TEST(Cache, AfterARandomStageIsRefusedWhenThePipelineIsBuilt) {
  const auto [augmented, line] = std::pair(counting(4).map(draw("a")), this_line());
  const std::string place = line.substr(0, line.size() - 1);
  EXPECT_TRUE(
      fails_with([&] { (void)augmented.map(unchanged).cache(); }, {"random map() at ", place}));
  EXPECT_TRUE(fails_with([] { (void)counting(4).shuffle().cache(); }, {this_line(), "shuffle()"}));
  EXPECT_TRUE(fails_with([&] { (void)counting(4).concatenate(augmented).cache(); }, {place}));
}

TEST(Shuffle, ABufferDrawsEvenlyFromTheNextInLine) {
  const data::Dataset dataset = counting(40).shuffle({.buffer = 4});
  std::multiset<int> firsts;
  for (int pass = 0; pass < 400; ++pass) {
    const Numbers order = all_of(dataset, pass);
    ASSERT_EQ(distinct(order).size(), 40);
    for (int i = 0; i < 40; ++i) ASSERT_LT(order[i], i + 4);
    firsts.insert(order[0]);
  }
  for (int n = 0; n < 4; ++n) EXPECT_NEAR(firsts.count(n), 100, 35);  // four standard deviations
}

TEST(Repeat, ShufflesAndDrawsAnewInEachRound) {
  const Numbers order = all_of(counting(20).shuffle().repeat(2));
  const Numbers first(order.begin(), order.begin() + 20);
  const Numbers second(order.begin() + 20, order.end());
  EXPECT_NE(first, second);
  EXPECT_TRUE(std::ranges::is_permutation(first, second));
  for (const data::Dataset& twice :
       {counting(5).map(draw("a")).repeat(2), counting(5).repeat(2).map(draw("a")),
        counting(5).concatenate(counting(5)).map(draw("a"))}) {
    EXPECT_EQ(distinct(stream(twice.batch(3), "a")).size(), 10);
  }
}

TEST(Repeat, AnEndlessStreamCanBeEnteredAnywhere) {
  const data::Dataset dataset = counting(7).shuffle().repeat().map(slowly).batch(3, {true});
  EXPECT_EQ(dataset.examples(), data::endless);
  EXPECT_EQ(dataset.pass(0).size(), data::endless);
  const data::Pass pass = dataset.pass(0);
  std::vector<Arrays> in_order(20);
  for (int i = 0; i < 20; ++i) in_order[i] = pass[i].read();
  EXPECT_EQ(dataset.pass(0)[19].read(), in_order[19]);
  EXPECT_EQ(pass[1'000'000'000'000].read()["n"].shape(), Shape{3});
  EXPECT_EQ(pass[4].read(), in_order[4]);
}

TEST(Zip, JoinsFeaturesByPosition) {
  const data::Dataset tens = data::arrays({{"m", Array({2}, {10, 20})}});
  EXPECT_EQ(stream(counting(3).zip(tens.repeat()).batch(2), "m"), (Numbers{10, 20, 10}));
  const data::Dataset pairs = counting(2).zip(tens).repeat(9).shuffle().batch(18);
  for (int i = 0; i < 18; ++i) EXPECT_EQ(stream(pairs, "m")[i], 10 + 10 * stream(pairs)[i]);
  EXPECT_TRUE(fails_with([&] { (void)counting(3).zip(tens); }, {this_line(), "3 and 2 examples"}));
  EXPECT_TRUE(fails_with([&] { all_of(tens.zip(tens)); }, {this_line(), "feature \"m\""}));
}

TEST(Stages, WhatWouldBeEmptyOrNeverEndIsAnErrorUpFront) {
  const data::Dataset forever = counting(3).repeat();
  const auto none = [](const Arrays&) { return false; };
  EXPECT_TRUE(fails_with([&] { (void)forever.shuffle({9}); }, {"repeat() at", "shuffle() first"}));
  EXPECT_TRUE(fails_with([&] { (void)forever.cache(); }, {"cache() first"}));
  EXPECT_TRUE(fails_with([&] { (void)forever.filter(none); }, {"filter() first"}));
  EXPECT_TRUE(fails_with([&] { (void)forever.concatenate(forever); }, {"never be done"}));
  EXPECT_TRUE(fails_with([&] { (void)counting(3).filter(none); }, {"keeps none of the 3"}));
  EXPECT_TRUE(fails_with([] { (void)counting(3).skip(3); }, {"cannot skip 3 of 3"}));
  EXPECT_TRUE(fails_with([] { (void)counting(3).shard(3, 4); }, {"would be empty"}));
  EXPECT_TRUE(fails_with([] { (void)counting(3).repeat(0); }, {"0 times"}));
}

TEST(Skipping, AnotherExampleStandsInAndTheBadOneIsCountedOnce) {
  const data::Dataset dataset = with_bad(12, {2, 10});
  for (int pass = 0; pass < 2; ++pass) {
    const Numbers numbers = all_of(dataset, pass);
    ASSERT_EQ(numbers.size(), 12);
    EXPECT_EQ(distinct(numbers), (std::set{0, 1, 3, 4, 5, 6, 7, 8, 9, 11}));
  }
  EXPECT_EQ(dataset.skipped(), (Strings{"example 2: rotten", "example 10: rotten"}));
}

TEST(Skipping, ScoringLeavesOutWhatAMapFailsOnToo) {
  const auto picky = [](Arrays example) {
    if (number_in(example) == 4) throw Error("cannot be decoded");
    return example;
  };
  const data::Dataset dataset = with_bad(6, {1}).map(picky).batch(4);
  EXPECT_EQ(stream(data::without_bad_examples(dataset)), (Numbers{0, 2, 3, 5}));
  EXPECT_EQ(dataset.skipped().size(), 2);
}

TEST(Skipping, AStandInNeverComesFromTheOtherSideOfASplit) {
  const data::Split parts = data::split(with_bad(20, {0, 1, 2, 3, 4, 5, 6, 7}), 0.5);
  const std::set<int> validation = distinct(all_of(data::without_bad_examples(parts.validation)));
  for (const int n : all_of(parts.train.shuffle().repeat(5))) EXPECT_FALSE(validation.contains(n));
}

TEST(Skipping, WhenEveryExampleIsBadThatIsAnError) {
  EXPECT_TRUE(fails_with([] { all_of(with_bad(2, {0, 1})); }, {"stand in", "example 0: rotten"}));
  EXPECT_TRUE(fails_with([] { data::without_bad_examples(with_bad(2, {0, 1})); }, {"example 0"}));
}

TEST(Stages, TheStreamOfAllOfThemIsTheSameForAnyThreadsAndRanks) {
  const auto build = [] {
    const data::Dataset other = counting(9).shuffle({3}).map(draw("a"));
    return with_bad(23, {4, 5, 17})
        .map(slowly)
        .cache()
        .shuffle()
        .map(draw("a"))
        .concatenate(other)
        .repeat()
        .take(90)
        .batch(7);
  };
  const Numbers expected = stream(build().prefetch({0, 1}), "a", 3);
  for (const auto& [threads, ranks] : {std::pair(2, 1), {8, 3}}) {
    // Each rank builds the dataset for itself, and reads its own part.
    std::vector<data::Pass> passes;
    passes.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank)
      passes.push_back(build().prefetch({4, threads}).pass(3));
    Numbers all;
    for (int batch = 0; batch < 13; ++batch) {
      for (int rank = 0; rank < ranks; ++rank) {
        for (const int n : values_of(passes[rank][batch].read_part(rank, ranks)["a"]))
          all.push_back(n);
      }
    }
    EXPECT_EQ(all, expected);
  }
}

/// Classes of 60, 30 and 10 examples, in that order; and groups of five, each within a class.
data::Dataset patients() {
  return counting(100).map([](Arrays example) {
    const int n = number_in(example);
    example.set("label", Array::scalar(n < 60 ? 0 : n < 90 ? 1 : 2));
    example.set("patient", Array::scalar("p" + std::to_string(n / 5)));
    return example;
  });
}

Numbers class_sizes(const data::Dataset& dataset) {
  Numbers sizes(3);
  for (const int label : stream(dataset.batch(100), "label")) ++sizes[label];
  return sizes;
}

TEST(Split, StaysDisjointAndCompleteInEveryEpochWhateverTheDatasetsSeed) {
  const data::Split parts = data::split(counting(50), 0.2);
  EXPECT_EQ(parts.validation.examples(), 10);
  for (int pass = 0; pass < 3; ++pass) {
    Numbers both = all_of(parts.train.shuffle().with_seed(pass), pass);
    for (const int n : all_of(parts.validation)) both.push_back(n);
    EXPECT_TRUE(std::ranges::is_permutation(both, count_to(50)));
  }
  EXPECT_NE(all_of(data::split(counting(50), 0.2, {.seed = 1}).validation),
            all_of(parts.validation));
  EXPECT_EQ(data::split(counting(3), 0.01).validation.examples(), 1);
  EXPECT_EQ(data::split(counting(3), 0.99).train.examples(), 1);
}

TEST(Split, AfterAShuffleOrARepeatIsRefused) {
  const data::Dataset shuffled = counting(9).shuffle().map(unchanged);
  EXPECT_TRUE(fails_with([&] { data::split(shuffled, 0.5); }, {this_line(), "shuffle() at"}));
  EXPECT_TRUE(fails_with([&] { data::folds(shuffled, 3); }, {"change sides"}));
  EXPECT_TRUE(fails_with([&] { (void)shuffled.skip(3); }, {"data::split"}));
  EXPECT_TRUE(fails_with([&] { (void)shuffled.shard(0, 2); }, {"change shards"}));
  EXPECT_TRUE(fails_with([] { data::split(counting(9).repeat(2), 0.5); }, {"both sides"}));
}

TEST(Split, GivesEachClassItsShareWithOrWithoutGroups) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(class_sizes(data::split(patients(), 0.3, {"label", "", seed}).validation),
              (Numbers{18, 9, 3}));
    EXPECT_EQ(class_sizes(data::split(patients(), 0.5, {"label", "patient", seed}).validation),
              (Numbers{30, 15, 5}));
  }
}

TEST(Folds, EachExampleIsValidatedOnceAndEachClassIsSpreadEvenly) {
  Numbers validated;
  for (const data::Split& fold : data::folds(patients(), 5, {.stratify = "label"})) {
    EXPECT_EQ(class_sizes(fold.validation), (Numbers{12, 6, 2}));
    const std::set<int> train = distinct(all_of(fold.train));
    EXPECT_EQ(train.size(), 80);
    for (const int n : all_of(fold.validation)) {
      EXPECT_FALSE(train.contains(n));
      validated.push_back(n);
    }
  }
  EXPECT_TRUE(std::ranges::is_permutation(validated, count_to(100)));
}

TEST(Folds, AGroupIsNeverOnBothSides) {
  for (const data::Split& fold : data::folds(patients(), 4, {.group = "patient"})) {
    EXPECT_EQ(fold.validation.examples(), 25);
    const Strings train = column(fold.train, "patient");
    for (const std::string& patient : column(fold.validation, "patient")) {
      EXPECT_EQ(std::ranges::count(train, patient), 0);
    }
  }
  EXPECT_EQ(data::split(patients(), 0.01, {.group = "label"}).validation.examples(), 10);
}

TEST(Split, WhatCannotBeDoneIsAnError) {
  EXPECT_TRUE(fails_with([] { data::split(counting(9), 20); }, {"between 0 and 1", "20"}));
  EXPECT_TRUE(fails_with([] { data::folds(counting(2), 3); }, {"2 examples", "3 parts"}));
  EXPECT_TRUE(fails_with([] { data::folds(patients(), 4, {.group = "label"}); }, {"3 groups"}));
  EXPECT_TRUE(fails_with([] { data::split(counting(9), 0.5, {"kind"}); }, {"\"kind\"", "\"n\""}));
}

}  // namespace
}  // namespace lockstep::test
