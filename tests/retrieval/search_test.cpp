#include <cmath>

#include "lockstep/retrieval.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

using retrieval::Ranking;
using Labels = std::vector<std::string>;

/// Small whole numbers, whose products are exact and often tie.
Array whole_numbers(const Shape& shape, std::uint64_t seed) {
  return uniform(shape, seed, -4, 4).cast(i32).cast(f32);
}

Ranking by_plain_sort(const Array& index, const Array& query, std::size_t count) {
  Ranking all;
  for (std::int64_t row = 0; row < index.shape()[0]; ++row) {
    float score = 0;
    for (std::int64_t i = 0; i < query.elements(); ++i) {
      score += index.values()[row * query.elements() + i] * query.values()[i];
    }
    all.push_back({row, score});
  }
  std::ranges::stable_sort(all, std::greater(), &retrieval::Neighbor::score);
  all.resize(std::min(count, all.size()));
  return all;
}

TEST(Search, EqualsAPlainSortAcrossBlocksAndThreadsWithTiesToTheEarlierRow) {
  const Array index = whole_numbers({3100, 5}, 1);
  const Array queries = whole_numbers({515, 5}, 2);
  const std::vector<Ranking> found = retrieval::search(index, queries, {.threads = 1});
  ASSERT_EQ(found.size(), 515);
  for (const int query : {0, 1, 300, 511, 512, 514}) {
    EXPECT_EQ(found[query], by_plain_sort(index, queries.row(query), 100)) << query;
  }
  EXPECT_EQ(retrieval::search(index, queries, {.threads = 3}), found);
}

TEST(Search, GivesAllOfASmallIndexAndNothingOfAnEmptyOne) {
  const Array index = floats({3, 2}, {1, 0, -2, 0, 0, 1});
  const Array query = floats({1, 2}, {1, 2});
  EXPECT_EQ(retrieval::search(index, query)[0], (Ranking{{2, 2}, {0, 1}, {1, -2}}));
  EXPECT_EQ(retrieval::search(index.rows(0, 0), query), std::vector<Ranking>(1));
  EXPECT_TRUE(retrieval::search(index, query.rows(0, 0)).empty());
}

TEST(Search, RefusesOtherWidthsAndNaN) {
  const Array index = floats({2, 2}, {1, 0, NAN, 0});
  EXPECT_TRUE(fails_with([&] { retrieval::search(index, Array(f32, {1, 3})); },
                         {"f32[2, 2]", "f32[1, 3]"}));
  EXPECT_TRUE(fails_with([&] { retrieval::search(index, index.rows(0, 1), {.count = 1}); },
                         {"row 1", "finite"}));
  EXPECT_TRUE(fails_with([&] { retrieval::search(index, index, {.count = 0}); }, {"count"}));
}

Ranking listing(const std::vector<std::int64_t>& positions) {
  Ranking ranking;
  for (const std::int64_t position : positions) ranking.push_back({.position = position});
  return ranking;
}

double map_of(const std::vector<Ranking>& rankings, const Labels& index, const Labels& queries) {
  return retrieval::mean_average_precision(rankings, index, queries).value();
}

TEST(MeanAveragePrecision, AveragesThePrecisionAtEachHitOverAllRelevantImages) {
  const Labels index = {"a", "b", "a", "b", "a"};
  EXPECT_DOUBLE_EQ(map_of({listing({0, 1, 2, 3, 4})}, index, {"a"}), (1 + 2.0 / 3 + 3.0 / 5) / 3);
  EXPECT_DOUBLE_EQ(map_of({listing({1, 0})}, index, {"a"}), 0.5 / 3);
  EXPECT_DOUBLE_EQ(map_of({listing({1, 1, 3})}, index, {"b"}), (1 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(map_of({listing({3, 1}), listing({})}, index, {"b", "a"}), 0.5);
}

TEST(MeanAveragePrecision, StopsAtRank100AndDividesByNoMoreThan100) {
  std::vector<std::int64_t> in_order(150);
  for (int i = 0; i < 150; ++i) in_order[i] = i;
  Labels index(150, "many");
  EXPECT_DOUBLE_EQ(map_of({listing(in_order)}, index, {"many"}), 1);
  index[99] = index[100] = "few";
  EXPECT_DOUBLE_EQ(map_of({listing(in_order)}, index, {"many"}), 0.99);
  EXPECT_DOUBLE_EQ(map_of({listing(in_order)}, index, {"few"}), 0.01 / 2);
}

TEST(MeanAveragePrecision, LeavesOutQueriesWithNothingToFind) {
  EXPECT_DOUBLE_EQ(map_of({listing({0}), listing({0})}, {"a"}, {"a", "absent"}), 1);
  EXPECT_FALSE(retrieval::mean_average_precision({listing({0})}, {"a"}, {"absent"}));
  EXPECT_TRUE(fails_with([] { map_of({listing({1})}, {"a"}, {"a"}); }, {"position 1"}));
  EXPECT_TRUE(fails_with([] { map_of({listing({0})}, {"a"}, {}); }, {"1 rankings", "0 queries"}));
}

}  // namespace
}  // namespace lockstep::test
