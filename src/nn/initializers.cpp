#include "lockstep/initializers.hpp"

#include <cmath>

namespace lockstep {
namespace {

struct Fans {
  double in;
  double out;
};

/// A convolution's window counts on both sides.
Fans fans_of(const Shape& shape) {
  const auto size = static_cast<double>(shape.elements());
  if (shape.rank() < 2) return {size, size};
  return {size / static_cast<double>(shape[-1]), size / static_cast<double>(shape[-2])};
}

Array uniform_with_variance(const Shape& shape, Random& random, double variance) {
  const auto scale = static_cast<float>(std::sqrt(3 * variance) * 0x1p-31);
  Array result(f32, shape);
  std::uint64_t bits = 0;
  bool spare = false;
  for (float& value : result.mutable_values()) {
    bits = spare ? bits >> 32 : random.bits();
    spare = !spare;
    value = static_cast<float>(static_cast<std::int32_t>(bits)) * scale;
  }
  return result;
}

}  // namespace

Initializer filled_with(float value) {
  return [value](const Shape& shape, Random&) {
    Array result(f32, shape);
    std::ranges::fill(result.mutable_values(), value);
    return result;
  };
}

Initializer glorot_uniform() {
  return [](const Shape& shape, Random& random) {
    const Fans fans = fans_of(shape);
    return uniform_with_variance(shape, random, 2 / (fans.in + fans.out));
  };
}

Initializer he_uniform() {
  return [](const Shape& shape, Random& random) {
    return uniform_with_variance(shape, random, 2 / fans_of(shape).in);
  };
}

}  // namespace lockstep
