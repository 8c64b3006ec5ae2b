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

}  // namespace
}  // namespace lockstep::test
