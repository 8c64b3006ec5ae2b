#include "lockstep/cosine.hpp"

#include <cmath>
#include <numbers>

#include "lockstep/lockstep.hpp"
#include "support/strategies.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

using std::numbers::pi;

LOCKSTEP_ON_EACH_STRATEGY(Cosine, "cpu", "cpu:3", "xla-cpu:8");

/// Two classes, along the two axes. Their lengths must not matter.
CosineClassifier on_the_axes(double scale) {
  return CosineClassifier(2, {.scale = scale, .initializer = holding({2, 0, 0, 0.5})});
}

Array at_angles(const std::vector<double>& angles) {
  std::vector<double> rows;
  for (const double angle : angles)
    rows.insert(rows.end(), {3 * std::cos(angle), 3 * std::sin(angle)});
  return floats({std::ssize(angles), 2}, rows);
}

TEST_P(Cosine, LogitsAreScaledCosinesAndArcFaceWidensTheAngleToTheLabelAlone) {
  // The last is within the margin of pi, where widening would make the cosine larger again.
  const std::vector<double> angles = {0.3, 1.0, 2.0, pi - 0.2};
  const CosineClassifier head = on_the_axes(5);
  const Arrays results = eval(
      [&](const Tensors& in) -> Tensors {
        const Tensor logits = head(in["x"]);
        return {{"logits", logits}, {"loss", ArcFace({.margin = 0.4})(logits, in["label"])}};
      },
      {{"x", at_angles(angles)}, {"label", Array(i32, {4})}});
  std::vector<double> logits;
  std::vector<double> losses;
  for (const double angle : angles) {
    logits.insert(logits.end(), {5 * std::cos(angle), 5 * std::sin(angle)});
    const double own = 5 * std::cos(angle + 0.4 <= pi ? angle + 0.4 : angle);
    losses.push_back(std::log1p(std::exp(5 * std::sin(angle) - own)));
  }
  EXPECT_TRUE(near(results["logits"], floats({4, 2}, logits), 1e-5));
  EXPECT_TRUE(near(results["loss"], floats({4}, losses), 1e-5));
}

TEST_P(Cosine, GradientsAreFiniteOnAClassItsOppositeAndZero) {
  const CosineClassifier head = on_the_axes(32);
  const Arrays results = eval(
      [&](const Tensors& in) -> Tensors {
        const Tensor loss = mean(ArcFace()(head(in["x"]), in["label"]));
        return {{"x", gradient(loss, in["x"])},
                {"kernel", gradients(loss, head.trainable_variables())[0].value}};
      },
      {{"x", floats({3, 2}, {4, 0, -4, 0, 0, 0})}, {"label", Array(i32, {3})}});
  for (const auto& [name, slopes] : results) {
    for (const float slope : slopes.values()) EXPECT_TRUE(std::isfinite(slope)) << name;
  }
}

TEST(CosineClassifier, LearnsTheLastOf81313ClassesAndIsLoadedAgain) {
  constexpr int classes = 81313;
  const Sequential model(input("x", {16}), {CosineClassifier(classes, {.scale = 20})});
  const Array x = uniform({4, 16}, 1);
  const Array labels({4}, {0, 257, 65536, classes - 1});
  model.compile(
      {.optimizer = Adam({.learning_rate = 0.01}), .loss = "arcface", .metrics = {Accuracy()}});
  model.fit(x, labels, {.epochs = 12, .verbose = false});
  EXPECT_EQ(model.evaluate(x, labels)["accuracy"], 1);
  const TempDir folder;
  model.save(folder.path());
  EXPECT_EQ(load(folder.path()).predict(x), model.predict(x));
}

TEST(CosineClassifier, MistakesAreReportedWithTheirFix) {
  const Sequential dense(input("x", {2}), {Dense(2)});
  dense.compile({.loss = ArcFace()});
  EXPECT_TRUE(fails_with([&] { (void)dense.evaluate(at_angles({1}), Array(i32, {1})); },
                         {this_line(), "ls::CosineClassifier"}));
  EXPECT_TRUE(fails_with([] { ArcFace({.margin = 28}); }, {this_line(), "radians"}));
  EXPECT_TRUE(fails_with([] { CosineClassifier(2, {.scale = 0}); }, {this_line(), "scale"}));
  EXPECT_TRUE(fails_with([] { CosineClassifier(2)(input("x", {2, 2, 3})); }, {"Pool"}));
}

}  // namespace
}  // namespace lockstep::test
