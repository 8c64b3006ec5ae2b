#include "backend/cpu/simd/simd.hpp"

#include <array>
#include <cmath>

#include "support/testing.hpp"

namespace lockstep::test {
namespace {

namespace simd = backend::cpu::simd;

// The lanes past the end of a ragged tile hold whatever the arena held before.
TEST(Simd, TheBitsOfASineOrCosineDoNotDependOnTheOtherLanes) {
  for (const graph::Op op : {graph::Op::sin, graph::Op::cos}) {
    const simd::Map map = simd::find_map(op, f32, f32);
    const auto beside = [&](float angle, float neighbour) {
      std::array<float, simd::widest> lanes{angle, neighbour};
      map(lanes.data(), lanes.data(), nullptr, nullptr, lanes.size(), 0);
      return lanes[0];
    };
    const Array angles = uniform({200}, 1, -4, 4);
    for (const float angle : angles.values()) {
      ASSERT_EQ(beside(angle, 1e30F), beside(angle, 0));
      ASSERT_EQ(beside(angle, NAN), beside(angle, 0));
    }
  }
}

// Else a value that two loops compute could differ between them, and `x == max(x)` hold nowhere.
TEST(Simd, APairOfOpsHasTheBitsOfOneAfterTheOther) {
  using graph::Op;
  const Shape shape = {64 * simd::widest};
  const Array operands[] = {uniform(shape, 1), uniform(shape, 2), uniform(shape, 3)};
  const auto apply = [&](simd::Map map, const Array& a, const Array& b, const Array& c) {
    Array result(f32, shape);
    map(result.mutable_values().data(), a.values().data(), b.values().data(), c.values().data(),
        shape[0], 0);
    return result;
  };
  const auto& [a, b, c] = operands;
  for (const Op inner : {Op::add, Op::subtract, Op::multiply}) {
    const Array between = apply(simd::find_map(inner, f32, f32), a, b, b);
    for (const Op outer : {Op::add, Op::subtract, Op::multiply}) {
      const simd::Map alone = simd::find_map(outer, f32, f32);
      EXPECT_EQ(apply(simd::find_pair(inner, outer, true), a, b, c), apply(alone, between, c, c));
      EXPECT_EQ(apply(simd::find_pair(inner, outer, false), a, b, c), apply(alone, c, between, c));
    }
  }
}

TEST(Simd, ASigmoidIsWithinThreeRoundingsDownToTheSmallestFloats) {
  const Array x = uniform({1000 * simd::widest}, 1, -87, 30);
  Array y(f32, x.shape());
  simd::find_map(graph::Op::sigmoid, f32, f32)(y.mutable_values().data(), x.values().data(),
                                               nullptr, nullptr, x.elements(), 0);
  for (std::int64_t i = 0; i < x.elements(); ++i) {
    ASSERT_NEAR(y.at(i) * (1 + std::exp(-x.at(i))), 1, 3 * 0x1p-23) << "at " << x.at(i);
  }
}

}  // namespace
}  // namespace lockstep::test
