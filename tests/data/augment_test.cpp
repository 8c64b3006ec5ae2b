#include "lockstep/augment.hpp"

#include <cmath>
#include <numbers>
#include <set>

#include "data/pictures.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

std::multiset<Levels> outcomes(const data::RandomTransform& stage, const Array& pixels) {
  std::multiset<Levels> seen;
  for (int seed = 0; seed < 400; ++seed) {
    Random random(seed);
    seen.insert(levels_of(stage({{"a", pixels}}, random)["a"]));
  }
  return seen;
}

TEST(Augment, FlipMirrorsHalfOfTheImages) {
  const Levels plain{1, 2, 3, 4, 5, 6};
  const auto colour = outcomes(image::random_flip("a"), Array({1, 2, 3}, plain));
  EXPECT_NEAR(colour.count(plain), 200, 40);
  EXPECT_EQ(colour.count({4, 5, 6, 1, 2, 3}), 400 - colour.count(plain));
  EXPECT_TRUE(outcomes(image::random_flip("a"), Array({2, 3}, plain)).contains({3, 2, 1, 6, 5, 4}));
}

TEST(Augment, CropReachesEveryWindowOfThePaddedImage) {
  const Array pixels({2, 2, 1}, Levels{1, 2, 3, 4});
  const auto seen = outcomes(image::random_crop("a", {.padding = 1}), pixels);
  EXPECT_EQ(std::set(seen.begin(), seen.end()), (std::set<Levels>{{0, 0, 0, 1},
                                                                  {0, 0, 1, 2},
                                                                  {0, 0, 2, 0},
                                                                  {0, 1, 0, 3},
                                                                  {1, 2, 3, 4},
                                                                  {2, 0, 4, 0},
                                                                  {0, 3, 0, 0},
                                                                  {3, 4, 0, 0},
                                                                  {4, 0, 0, 0}}));
  EXPECT_TRUE(outcomes(image::random_crop("a", {{1, 1}, 3}), pixels).contains({0}));
}

TEST(Augment, AnEncodedOrTooSmallImageIsAnError) {
  EXPECT_TRUE(fails_with([] { outcomes(image::random_flip("a"), Array::scalar(dot_png())); },
                         {"image::decode(\"a\")"}));
  EXPECT_TRUE(fails_with([] { outcomes(image::random_crop("a", {{3, 2}}), Array(u8, {2, 2})); },
                         {"3x2", "2x2"}));
}

TEST(Augment, VerticalFlipsAreIndependentOfHorizontalOnes) {
  const Array pixels({2, 2}, Levels{1, 2, 3, 4});
  const auto both = outcomes(image::random_flip("a", {.vertical = true}), pixels);
  for (const Levels& one : {Levels{1, 2, 3, 4}, {2, 1, 4, 3}, {3, 4, 1, 2}, {4, 3, 2, 1}}) {
    EXPECT_NEAR(both.count(one), 100, 35);  // four standard deviations
  }
  EXPECT_FALSE(outcomes(image::random_flip("a", {false, true}), pixels).contains({2, 1, 4, 3}));
}

/// Red is a pixel's row and green its column, each times 4, so a result shows where it came from.
Array coordinates(std::int64_t height, std::int64_t width) {
  return make_image({height, width, 3},
                    [](int y, int x, int c) { return c == 2 ? 0 : 4 * (c == 0 ? y : x); });
}

/// A linear map from a result's pixels to the source's, measured between pixels `reach` from the
/// centre. Its entries are good to 1 / (8 * reach).
struct Mapping {
  Mapping(const Levels& levels, int height, int width, int reach) {
    const auto at = [&](int y, int x, int channel) {
      return levels[((height / 2 + y) * width + width / 2 + x) * 3 + channel] / 4.0;
    };
    for (int c = 0; c < 2; ++c) {
      centre[c] = at(0, 0, c);
      by_row[c] = (at(reach, 0, c) - at(-reach, 0, c)) / (2 * reach);
      by_column[c] = (at(0, reach, c) - at(0, -reach, c)) / (2 * reach);
    }
  }

  double centre[2]{};  ///< the row, then the column
  double by_row[2]{};
  double by_column[2]{};
};

/// The least and the greatest value that `measure` takes.
std::pair<double, double> range_of(const image::AffineOptions& options,
                                   const std::function<double(const Mapping&)>& measure) {
  std::set<double> values;
  for (const Levels& levels : outcomes(image::random_affine("a", options), coordinates(41, 61))) {
    values.insert(measure(Mapping(levels, 41, 61, 12)));
  }
  return {*values.begin(), *values.rbegin()};
}

TEST(Affine, RotationKeepsLengthsAndTheCentreAndReachesItsLimit) {
  const auto [low, high] = range_of({.rotation = 30}, [](const Mapping& map) {
    EXPECT_EQ(std::pair(map.centre[0], map.centre[1]), std::pair(20.0, 30.0));
    EXPECT_NEAR(std::hypot(map.by_row[0], map.by_row[1]), 1, 0.02);
    EXPECT_NEAR(map.by_row[0], map.by_column[1], 0.021);
    EXPECT_NEAR(map.by_row[1], -map.by_column[0], 0.021);
    return std::atan2(map.by_row[1], map.by_row[0]) * 180 / std::numbers::pi;
  });
  EXPECT_NEAR(low, -30, 1.5);
  EXPECT_NEAR(high, 30, 1.5);
}

TEST(Affine, ShearShiftAndZoomEachReachTheirLimit) {
  const auto expect_range = [](std::pair<double, double> range, double low, double high) {
    EXPECT_NEAR(range.first, low, (high - low) / 25);
    EXPECT_NEAR(range.second, high, (high - low) / 25);
  };
  expect_range(range_of({.shear = 45}, [](const Mapping& map) { return map.by_row[1]; }), -1, 1);
  expect_range(range_of({.shift = 0.1}, [](const Mapping& map) { return map.centre[0]; }), 20 - 4.1,
               20 + 4.1);
  expect_range(range_of({.shift = 0.1}, [](const Mapping& map) { return map.centre[1]; }), 30 - 6.1,
               30 + 6.1);
  expect_range(range_of({.zoom = 0.25}, [](const Mapping& map) { return map.by_column[1]; }),
               1 / 1.25, 1 / 0.75);
}

TEST(Affine, WithNoLimitsChangesNothing) {
  EXPECT_EQ(outcomes(image::random_affine("a", {}), coordinates(4, 7))
                .count(levels_of(coordinates(4, 7))),
            400);
}

TEST(Affine, FillsWithTheMirrorImageTheEdgeOrBlack) {
  const Array ramp({1, 4}, Levels{100, 120, 140, 160});
  const auto any_outcome = [&](image::Fill fill, const std::function<bool(const Levels&)>& holds) {
    return std::ranges::any_of(
        outcomes(image::random_affine("a", {.shift = 1, .fill = fill}), ramp), holds);
  };
  const auto falls = [](const Levels& levels) { return !std::ranges::is_sorted(levels); };
  const auto is_dark = [](const Levels& levels) { return std::ranges::min(levels) < 100; };
  EXPECT_TRUE(any_outcome(image::Fill::reflect, falls));
  EXPECT_FALSE(any_outcome(image::Fill::reflect, is_dark));
  EXPECT_FALSE(any_outcome(image::Fill::nearest, falls));
  EXPECT_FALSE(any_outcome(image::Fill::nearest, is_dark));
  EXPECT_TRUE(any_outcome(image::Fill::black, [](const Levels& levels) { return levels[0] == 0; }));
}

TEST(ResizedCrop, WindowsLieInsideTheImageAndKeepToTheirLimits) {
  const auto stage = image::random_resized_crop("a", {.size = {41, 61}, .min_area = 0.25});
  std::set<double> areas;
  for (const Levels& levels : outcomes(stage, coordinates(41, 61))) {
    const Mapping map(levels, 41, 61, 16);
    const double height = map.by_row[0];
    const double width = map.by_column[1];
    areas.insert(height * width);
    EXPECT_LE(std::max(height / width, width / height), 4.0 / 3 + 0.04);
    EXPECT_LE(std::abs(map.centre[0] - 20), 20.5 * (1 - height) + 0.3);
    EXPECT_LE(std::abs(map.centre[1] - 30), 30.5 * (1 - width) + 0.4);
  }
  EXPECT_NEAR(*areas.begin(), 0.25, 0.02);
  EXPECT_NEAR(*areas.rbegin(), 1, 0.05);
}

TEST(Color, BrightnessScalesAndContrastSpreadsAboutTheMean) {
  const Array pixels({1, 2}, Levels{60, 120});
  const auto brighter = outcomes(image::random_color("a", {.brightness = 0.5}), pixels);
  for (const Levels& levels : brighter) EXPECT_NEAR(levels[1], 2 * levels[0], 1);
  EXPECT_NEAR(brighter.begin()->at(0), 30, 1);
  EXPECT_NEAR(brighter.rbegin()->at(0), 90, 1);
  const auto spread = outcomes(image::random_color("a", {.contrast = 1}), pixels);
  for (const Levels& levels : spread) EXPECT_NEAR(levels[0] + levels[1], 180, 1);
  EXPECT_NEAR(spread.begin()->at(0), 30, 1);
  EXPECT_NEAR(spread.rbegin()->at(0), 90, 1);
}

TEST(Color, SaturationKeepsTheLumaAndHueTurnsAboutGrey) {
  const Array pixels({1, 2, 3}, Levels{160, 100, 100, 70, 70, 70});
  const auto tinted = outcomes(image::random_color("a", {.saturation = 1}), pixels);
  for (const Levels& rgb : tinted) {
    EXPECT_NEAR(0.299 * rgb[0] + 0.587 * rgb[1] + 0.114 * rgb[2], 117.94, 0.5);
  }
  EXPECT_NEAR(tinted.begin()->at(0), 118, 1);
  EXPECT_NEAR(tinted.rbegin()->at(0), 202, 1);
  // A third of a turn takes red to green or to blue.
  const auto turned = outcomes(image::random_color("a", {.hue = 1.0 / 3}), pixels);
  for (const Levels& rgb : turned) {
    EXPECT_NEAR(rgb[0] + rgb[1] + rgb[2], 360, 1);
    EXPECT_EQ(Levels(rgb.begin() + 3, rgb.end()), Levels(3, 70));
  }
  const Levels& furthest = *turned.begin();
  EXPECT_NEAR(furthest[0], 100, 1);
  EXPECT_NEAR(std::max(furthest[1], furthest[2]), 160, 1);
}

TEST(Cutout, PaintsOneRectangleOnItsShareOfTheImages) {
  const Array pixels({1, 4}, Levels{1, 2, 3, 4});
  const auto seen = outcomes(image::random_cutout("a", {.probability = 0.75, .level = 9}), pixels);
  EXPECT_EQ(
      std::set(seen.begin(), seen.end()),
      (std::set<Levels>{{1, 2, 3, 4}, {9, 2, 3, 4}, {9, 9, 3, 4}, {1, 9, 9, 4}, {1, 2, 9, 9}}));
  EXPECT_NEAR(seen.count({1, 2, 3, 4}), 100, 35);
}

TEST(Augment, LimitsOutOfRangeAreErrorsAtTheirLine) {
  EXPECT_TRUE(fails_with([] { image::random_affine("a", {.shift = 8}); }, {this_line(), "share"}));
  EXPECT_TRUE(fails_with([] { image::random_color("a", {.hue = NAN}); }, {this_line(), "hue"}));
  EXPECT_TRUE(fails_with([] { image::random_cutout("a", {.size = 16}); }, {this_line(), "16"}));
  EXPECT_TRUE(fails_with([] { image::random_resized_crop("a", {}); }, {"needs a size"}));
  EXPECT_TRUE(fails_with([] { outcomes(image::random_color("a", {}), Array(f32, {2, 2})); },
                         {"u8 pixels"}));
}

}  // namespace
}  // namespace lockstep::test
