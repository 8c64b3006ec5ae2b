#include <cmath>

#include "retrieval/features.hpp"
#include "support/testing.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

using retrieval::LocalFeatures;
using retrieval::Point;
using Affine = std::array<double, 6>;

/// Feature i matches feature i of another such set, and no other.
LocalFeatures at_points(const std::vector<Point>& points, double stride = 16) {
  const std::int64_t count = std::ssize(points);
  std::vector<double> positions;
  Array descriptors(f32, {count, 64});
  for (std::int64_t i = 0; i < count; ++i) {
    positions.insert(positions.end(), {points[i].x, points[i].y});
    descriptors.mutable_values()[i * 65] = 1;
  }
  return {floats({count, 2}, positions), floats({count}, std::vector(count, stride)),
          Array(f32, {count}), descriptors};
}

std::vector<Point> grid() {
  std::vector<Point> points;
  for (int y = 0; y < 8; ++y) {
    for (int x = 0; x < 8; ++x) points.push_back({40.0 * x, 40.0 * y});
  }
  return points;
}

std::vector<Point> moved(std::vector<Point> points, const Affine& a) {
  for (Point& p : points) p = {a[0] * p.x + a[1] * p.y + a[2], a[3] * p.x + a[4] * p.y + a[5]};
  return points;
}

std::size_t inliers_between(const LocalFeatures& first, const LocalFeatures& second) {
  return retrieval::verify(first, second).inliers.size();
}

TEST(Verify, RecoversAnAffineTransformationFromAQuarterOfTheMatches) {
  const Affine truth = {1.1, 0.3, -20, -0.25, 0.9, 35};
  std::vector<Point> there = moved(grid(), truth);
  Random random(1);
  for (std::size_t i = 0; i < there.size(); ++i) {
    if (i % 2 == 0 && i / 8 % 2 == 0) continue;
    const double angle = random.uniform(0, 7);
    const double distance = random.uniform(100, 900);
    there[i] = {there[i].x + distance * std::cos(angle), there[i].y + distance * std::sin(angle)};
  }
  const auto [affine, inliers] = retrieval::verify(at_points(grid()), at_points(there));
  ASSERT_EQ(inliers.size(), 16);
  for (int i = 0; i < 6; ++i) EXPECT_NEAR(affine[i], truth[i], 1e-4) << i;
  EXPECT_EQ(inliers[1].first.x, 80);
  EXPECT_NEAR(inliers[1].second.x, 1.1 * 80 - 20, 1e-4);
}

TEST(Verify, FindsNothingInAMirrorImageALineOrFeaturesOfTheWrongScale) {
  const LocalFeatures here = at_points(grid());
  EXPECT_EQ(inliers_between(here, at_points(moved(grid(), {-1, 0, 0, 0, 1, 0}))), 0);
  EXPECT_EQ(inliers_between(here, at_points(moved(grid(), {4, 0, 0, 0, 1, 0}), 32)), 0);
  const std::vector<Point> tripled = moved(grid(), {3, 0, 0, 0, 3, 0});
  EXPECT_EQ(inliers_between(here, at_points(tripled, 16)), 0);
  EXPECT_EQ(inliers_between(here, at_points(tripled, 48)), 64);
  const LocalFeatures line = at_points(moved(grid(), {1, 8, 0, 1, 8, 0}));
  EXPECT_EQ(inliers_between(line, line), 0);
  EXPECT_EQ(inliers_between(here, at_points({})), 0);
}

TEST(Verify, RefusesArraysThatDoNotFitOneAnother) {
  LocalFeatures cut = at_points(grid());
  cut.positions = cut.positions.rows(0, 3);
  EXPECT_TRUE(fails_with([&] { retrieval::verify(cut, cut); }, {this_line(), "f32[3, 2]"}));
}

TEST(Suppression, DropsAFeatureThatOverlapsAStrongerOneThatIsKept) {
  const std::vector<float> descriptor = {1};
  // In a row, each overlaps the next by 24 / 40, and the one after that by 16 / 48. The last holds
  // the first, which is a quarter of it.
  const std::vector<retrieval::Candidate> candidates = {{{8, 0}, 16, 3, descriptor},
                                                        {{0, 0}, 16, 4, descriptor},
                                                        {{16, 0}, 16, 2, descriptor},
                                                        {{0, 0}, 32, 1, descriptor}};
  const auto scores = [&](const retrieval::ExtractorOptions& options) {
    return retrieval::strongest(candidates, options).scores;
  };
  EXPECT_EQ(scores({.max_overlap = 0.61}), floats({4}, {4, 3, 2, 1}));
  EXPECT_EQ(scores({.max_overlap = 0.59}), floats({3}, {4, 2, 1}));
  EXPECT_EQ(scores({.max_overlap = 0.26}), floats({2}, {4, 1}));
  EXPECT_EQ(scores({.max_overlap = 0.24}), floats({1}, {4}));
  EXPECT_EQ(scores({.count = 2, .max_overlap = 1}), floats({2}, {4, 3}));
}

TEST(DrawMatches, JoinsThePointsOfTwoImagesOfDifferentSizes) {
  // Both become 480 pixels high, 16 apart, and both points land in row 244.
  const Array picture =
      retrieval::draw_matches(Array(u8, {48, 48, 3}), Array(u8, {96, 48}),
                              {.inliers = {{{10, 23.95}, {20, 48.4}}, {{-1e9, 0}, {NAN, 0}}}});
  ASSERT_EQ(picture.shape(), (Shape{480, 480 + 16 + 240, 3}));
  const auto green = [&](int x, int y) { return picture.row(y).row(x).at(1); };
  for (const int x : {105, 300, 598}) EXPECT_EQ(green(x, 244), 255) << x;
  for (const int x : {95, 608}) EXPECT_EQ(green(x, 244), 0) << x;
  EXPECT_EQ(green(300, 240), 0);
}

}  // namespace
}  // namespace lockstep::test
