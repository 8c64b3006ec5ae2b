#include "lockstep/layer.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/variable.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

using Parts = std::vector<std::string>;

/// Whether a step that makes this mistake fails at the caller's line, and with these words. Keep
/// the call on one line.
::testing::AssertionResult refused(const std::function<void()>& mistake, Parts parts,
                                   Location where = Location::current()) {
  parts.push_back(this_line(where));
  const auto body = [&](const Tensors&) -> Tensors {
    mistake();
    return {};
  };
  return fails_with([&] { eval(body); }, parts);
}

Tensor floats(const Shape& shape) { return full(shape, 1); }
Tensor ints(const Shape& shape) { return full(shape, 1, i32); }

TEST(Errors, OperandsOfOtherShapesAreBothNamed) {
  const Parts both = {"f32[2, 3]", "f32[4]"};
  EXPECT_TRUE(refused([] { floats({2, 3}) + floats({4}); }, both));
  EXPECT_TRUE(refused([] { return floats({2, 3}) < floats({4}); }, both));
  EXPECT_TRUE(refused([] { clip(floats({2, 3}), 0, floats({4})); }, both));
  EXPECT_TRUE(refused([] { select(true, floats({2, 3}), floats({4})); }, both));
  EXPECT_TRUE(refused([] { matmul(floats({2, 3}), floats({4})); }, both));
  EXPECT_TRUE(refused([] { concatenate({floats({2, 3}), floats({4})}, 0); }, both));
}

TEST(Errors, MatmulChecksInnerAndLeadingAxes) {
  EXPECT_TRUE(refused([] { matmul(floats({2, 3}), floats({4, 5})); }, {"[2, 3]", "[4, 5]"}));
  const Parts both = {"f32[2, 1, 3]", "f32[5, 3, 1]"};
  EXPECT_TRUE(refused([] { matmul(floats({2, 1, 3}), floats({5, 3, 1})); }, both));
}

TEST(Errors, DTypesNeverChangeByThemselves) {
  EXPECT_TRUE(refused([] { floats({2}) * ints({3}); }, {"f32[2]", "i32[3]", "ls::cast"}));
  EXPECT_TRUE(refused([] { ints({2}) / 2; }, {"a / b needs f32", "i32[2]"}));
  EXPECT_TRUE(refused([] { 0.5 * ints({2}); }, {"0.5 does not fit in i32"}));
  EXPECT_TRUE(refused([] { full({2}, 1, u32) + -1; }, {"-1", "u32"}));
  EXPECT_TRUE(refused([] { softmax(ints({2})); }, {"softmax needs f32", "i32[2]"}));
  EXPECT_TRUE(refused([] { mean(ints({2})); }, {"mean needs f32", "i32[2]"}));
  EXPECT_TRUE(refused([] { select(floats({2}), 1, 0); }, {"needs bool", "f32[2]"}));
  EXPECT_TRUE(refused([] { one_hot(floats({2}), 3); }, {"one_hot", "f32[2]"}));
  EXPECT_TRUE(refused([] { cast(ints({2}), i64); }, {"i64[2]"}));
  EXPECT_TRUE(refused([] { random_bits(ints({2}), {3}); }, {"u32[2]", "i32[2]"}));
}

TEST(Errors, Bf16IsForCompiledStepsAlone) {
  const auto about = [](const char* what) { return Parts{what, "cannot be bf16", "precision"}; };
  EXPECT_TRUE(refused([] { cast(floats({2}), bf16); }, about("a cast")));
  EXPECT_TRUE(refused([] { full({2}, 0.5, bf16); }, about("a tensor")));
  EXPECT_TRUE(refused([] { input("x", {2}, bf16); }, about("an input")));
  EXPECT_TRUE(refused([] { (void)Array(f32, {2}).cast(bf16); }, about("an array")));
  EXPECT_TRUE(fails_with([] { Array(bf16, {2}); }, about("an array")));
}

TEST(Errors, LayoutOpsNameWhatCameAndWhatWasAsked) {
  EXPECT_TRUE(refused([] { reshape(floats({2, 3}), {4, -1}); }, {"f32[2, 3]", "[4, -1]"}));
  EXPECT_TRUE(refused([] { reshape(floats({2, 3}), {-1, -1}); }, {"f32[2, 3]", "[-1, -1]"}));
  EXPECT_TRUE(refused([] { reshape(floats({2, 3}), {0, -1}); }, {"f32[2, 3]", "[0, -1]"}));
  EXPECT_TRUE(refused([] { broadcast_to(floats({2, 3}), {3}); }, {"f32[2, 3]", "[3]"}));
  EXPECT_TRUE(refused([] { transpose(floats({2, 3}), {0, 0}); }, {"once", "f32[2, 3]"}));
  EXPECT_TRUE(refused([] { slice(floats({2, 3}), 1, 2, 4); }, {"2 up to 4", "f32[2, 3]"}));
  EXPECT_TRUE(refused([] { pad(floats({2, 3}), 0, -1, 0); }, {"-1", "slice"}));
  EXPECT_TRUE(refused([] { full({2, 0}, 1); }, {"f32[2, 0]", "empty"}));
}

TEST(Errors, AnAxisMustExistAndBeNamedOnce) {
  EXPECT_TRUE(refused([] { sum(floats({2, 3}), 2); }, {"axis 2", "[2, 3]"}));
  EXPECT_TRUE(refused([] { reverse(floats({2, 3}), -3); }, {"axis -3", "[2, 3]"}));
  EXPECT_TRUE(refused([] { argmax(floats({2, 3}), 2); }, {"axis 2", "[2, 3]"}));
  EXPECT_TRUE(refused([] { max(floats({2, 3}), {1, -1}); }, {"twice", "[2, 3]"}));
}

TEST(Errors, WindowsAreCheckedAgainstTheirImages) {
  const auto x = [] { return floats({2, 5, 5, 4}); };
  const auto kernel = [] { return floats({3, 3, 2, 6}); };
  EXPECT_TRUE(refused([&] { conv2d(x(), kernel()); }, {"f32[2, 5, 5, 4]", "f32[3, 3, 2, 6]"}));
  EXPECT_TRUE(refused([&] { conv2d(floats({5, 5, 2}), kernel()); }, {"batch", "f32[5, 5, 2]"}));
  EXPECT_TRUE(refused([&] { conv2d(x(), kernel(), {.groups = 4}); }, {"6 filters", "4 groups"}));
  EXPECT_TRUE(refused([&] { conv2d(x(), kernel(), {.stride = 0}); }, {"positive"}));
  EXPECT_TRUE(refused([&] { max_pool2d(x(), 6); }, {"6x6", "f32[2, 5, 5, 4]"}));
  EXPECT_TRUE(refused([&] { average_pool2d(x(), 2, {.padding = 2}); }, {"padding", "2x2"}));
}

TEST(Errors, AGradientNeedsAScalarLoss) {
  EXPECT_TRUE(refused([] { gradient(floats({2}), floats({3})); }, {"f32[2]", "ls::mean"}));
}

TEST(Errors, AVariableKeepsItsShape) {
  const Variable v("moment", Array(f32, {2}));
  EXPECT_TRUE(refused([&] { v.assign(floats({3})); }, {"moment", "f32[2]", "f32[3]"}));
}

TEST(Errors, ATensorKeptPastItsTraceIsRefusedWithTheLineThatMadeIt) {
  Tensor kept;
  std::string made;
  eval([&](const Tensor& x) { return made = this_line(), kept = x + 1; }, Array(f32, {2}));
  made.pop_back();
  EXPECT_EQ(kept.shape(), Shape{2});
  EXPECT_TRUE(refused([&] { exp(kept); }, {"another trace", "f32[2]", made}));
  EXPECT_TRUE(fails_with([&] { exp(kept); }, {this_line(), "only inside a step"}));
}

TEST(Errors, ATensorWithNoValueIsRefused) {
  EXPECT_TRUE(refused([] { Tensor() + 1; }, {"no value"}));
}

TEST(Errors, AnOpOutsideAStepShowsHowToWriteOne) {
  EXPECT_TRUE(fails_with([] { full({2}, 1); }, {this_line(), "strategy.function", "ls::eval"}));
}

TEST(Errors, AStepThatThrowsLeavesNoTraceActive) {
  EXPECT_TRUE(refused([] { floats({2}) + floats({3}); }, {}));
  EXPECT_TRUE(fails_with([] { iota({2}); }, {"only inside a step"}));
}

}  // namespace
}  // namespace lockstep::test
