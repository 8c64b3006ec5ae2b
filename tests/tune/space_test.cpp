#include "tune/space.hpp"

#include "tune/scanning.hpp"

namespace lockstep::test {
namespace {

using tune::Sampler;

Words points_of(const tune::Space& space, const tune::ScanOptions& options = {}) {
  Sampler sampler(space, options);
  Words points(sampler.count());
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (const auto& [name, value] : sampler.point(i + 1)) points[i] += value;
  }
  return points;
}

TEST(Space, StepsLeaveOutTheirEndAsInTalos) {
  EXPECT_EQ(to_string(tune::steps(20, 50, 5)), "20,26,32,38,44");
  EXPECT_EQ(to_string(tune::steps(0, 10, 4)), "0,2,5,7");
  EXPECT_EQ(to_string(tune::steps(0, 0.5, 5)), "0,0.1,0.2,0.3,0.4");
  EXPECT_EQ(to_string(tune::steps(0, 1, 4)), "0,0.25,0.5,0.75");
  EXPECT_TRUE(fails_with([] { tune::steps(1, 2, 0); }, {this_line(), "0 steps"}));
  EXPECT_TRUE(fails_with([] { tune::uniform(2, 1); }, {this_line(), "from 2 to 1"}));
  EXPECT_TRUE(fails_with([] { tune::log_uniform(0, 1); }, {this_line(), "above 0"}));
}

TEST(Space, TheGridChangesItsLastParameterFastest) {
  EXPECT_EQ(points_of({{"a", {"x", "y"}}, {"b", {1, 2.5, 1e-3}}}),
            (Words{"x1", "x2.5", "x0.001", "y1", "y2.5", "y0.001"}));
}

TEST(Space, AFiniteOneIsSampledWithoutRepeatsUntilItIsUsedUp) {
  const tune::Space space = {{"a", {"w", "x", "y", "z"}}, {"b", tune::steps(0, 10, 10)}};
  const Words all = points_of(space, {.trials = 1000});
  EXPECT_TRUE(std::ranges::is_permutation(all, points_of(space)));
  EXPECT_NE(all, points_of(space));
  EXPECT_EQ(points_of(space, {.fraction = 0.1}), Words(all.begin(), all.begin() + 4));
  EXPECT_EQ(points_of(space, {.trials = 3, .fraction = 0.5}), Words(all.begin(), all.begin() + 3));
  EXPECT_EQ(points_of(space, {.fraction = 1e-6}).size(), 1);
  EXPECT_NE(points_of(space, {.trials = 40, .seed = 1}), all);
}

TEST(Space, AGridTooLargeToCountCanBeSampled) {
  tune::Space space;
  for (char name = 'a'; name <= 'z'; ++name) space.set({name}, tune::steps(0, 10, 10));
  const Words points = points_of(space, {.trials = 50});
  EXPECT_EQ(std::set(points.begin(), points.end()).size(), 50);
}

TEST(Space, IntervalsAreCoveredEvenlyByValueOrByLogarithm) {
  const auto share_below = [](const tune::Range& range, double bound) {
    const Words points = points_of({{"x", range}}, {.trials = 2000});
    return std::ranges::count_if(points, [&](auto& x) { return std::stod(x) < bound; }) / 2000.0;
  };
  // Four standard deviations of a share of 2,000 are at most 0.045.
  EXPECT_NEAR(share_below(tune::uniform(2, 6), 3), 0.25, 0.045);
  EXPECT_NEAR(share_below(tune::log_uniform(1e-4, 1), 1e-3), 0.25, 0.045);
  EXPECT_EQ(share_below(tune::log_uniform(1e-4, 1), 1e-4), 0);
  EXPECT_EQ(share_below(tune::log_uniform(1e-4, 1), 1), 1);
}

TEST_F(Scan, ASpaceOrOptionsThatMakeNoSenseAreRefusedBeforeAnythingIsWritten) {
  const auto refused = [&](const tune::Space& space, const tune::ScanOptions& options,
                           const std::string& part) {
    return fails_with([&] { scan(space, loss_is_x, options); }, {part});
  };
  EXPECT_TRUE(refused({}, {}, "the space is empty"));
  EXPECT_TRUE(refused({{"x", {1}}, {"y", {}}}, {}, "\"y\" has no values"));
  EXPECT_TRUE(refused({{"x", {1, 2, 1.0}}}, {}, "the value 1 twice"));
  EXPECT_TRUE(refused({{"status", {1}}}, {}, "\"status\""));
  EXPECT_TRUE(refused({{"x", tune::uniform(0, 1)}}, {}, "number of trials"));
  EXPECT_TRUE(refused({{"x", {1}}}, {.fraction = 1.5}, "1.5"));
  EXPECT_TRUE(refused({{"x", {1}}}, {.halving = 1}, "2 or more"));
  EXPECT_TRUE(refused({{"x", {1}}}, {.parallel = 0}, "side by side"));
  EXPECT_FALSE(fs::exists(folder));
}

}  // namespace
}  // namespace lockstep::test
