// What the table of cases cannot say about gather and its kin: their errors, and a peer's values.
#include "lockstep/ops.hpp"
#include "support/strategies.hpp"
#include "support/weights.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_ON_EACH_STRATEGY(Indexing);

TEST_P(Indexing, AnIndexOutOfRangeIsAnErrorAtItsLineAndReadsNothingOutside) {
  const auto look_up = [](const Tensor& indices) { return gather(iota({3, 2}), indices); };
  for (const std::int32_t bad : {-1, 3, INT32_MAX}) {
    EXPECT_TRUE(fails_with([&] { eval(look_up, Array({4}, {0, 2, bad, 1})); },
                           {"indexing_test.cpp:", std::to_string(bad), "i32[3, 2]", "0 to 2"}));
  }
}

// The expected values are those of PyTorch's interpolate(mode="bicubic", antialias=True).
TEST_P(Indexing, ResizeGrowsOneAxisAndShrinksTheOtherAsPyTorchDoes) {
  const Array grid = floats({1, 2, 5, 1}, {1, 4, 9, 16, 25, 3, -1, 4, -1, 5});
  const auto resized = [](const Tensor& x) {
    return resize(x, {3, 2}, {Interpolation::bicubic, true});
  };
  EXPECT_TRUE(
      near(eval(resized, grid),
           floats({1, 3, 2, 1}, {4.0099377, 18.581358, 2.6232177, 9.8609279, 1.2364977, 1.1404974}),
           1e-6));
}

TEST(IndexingMistakes, AreReportedWhenTheOpIsCalled) {
  const auto fails = [](Tensor (*op)(const Tensor&), const std::string& part) {
    return fails_with([&] { eval(op, Array(f32, {2, 3, 4, 5})); }, {"indexing_test.cpp:", part});
  };
  using X = const Tensor&;
  EXPECT_TRUE(fails([](X x) { return gather(x, x); }, "indices"));
  EXPECT_TRUE(fails([](X x) { return gather(x, iota({3}), {1, 1}); }, "batch_dims 1"));
  EXPECT_TRUE(fails([](X x) { return top_k(x, 6).values; }, "from 1 to 5"));
  EXPECT_TRUE(fails([](X x) { return strided_slice(x, 1, 0, 3, 0); }, "steps of 0"));
  EXPECT_TRUE(fails([](X x) { return strided_slice(x, 1, 0, 3, -1); }, "steps of -1"));
  EXPECT_TRUE(fails([](X x) { return resize(x, 0); }, "0x0"));
  EXPECT_TRUE(fails([](X x) { return resize(cast(x, u8), 2); }, "f32"));
  EXPECT_TRUE(fails([](X x) { return conv2d_transpose(x, full({2, 2, 5, 3}, 0)); }, "out, in]"));
  EXPECT_TRUE(
      fails([](X x) { return conv2d_transpose(x, full({2, 2, 3, 5}, 0), {.output_padding = 1}); },
            "less than the stride"));
}

}  // namespace
}  // namespace lockstep::test
