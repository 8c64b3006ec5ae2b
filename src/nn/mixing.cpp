#include "lockstep/mixing.hpp"

#include <cmath>
#include <numbers>

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {
namespace {

void check_alpha(double alpha, Location where) {
  const CallSite site(where);
  if (!(alpha > 0 && std::isfinite(alpha))) fail("alpha must be above 0, but is {}.", alpha);
}

Tensor uniform(const Tensor& key, std::uint32_t draw) {
  return random_uniform(fork_key(key, draw), {});
}

/// Beta(alpha, alpha), with no rejection loop, which a graph cannot have. Bailey's polar method
/// gives a Student's t of n = 2 * alpha degrees, and (1 + t / sqrt(n + t^2)) / 2 is the Beta.
Tensor symmetric_beta(const Tensor& key, double alpha) {
  const Tensor power = pow(1 - uniform(key, 0), 1 / alpha);
  const Tensor leg = cos(2 * std::numbers::pi * uniform(key, 1)) * sqrt(maximum(1 - power, 0));
  return clip(0.5 + 0.5 * leg / sqrt(maximum(power + square(leg), 1e-30)), 0, 1);
}

/// `f32[size]`: 1 on an interval that covers `share` of an axis, about a centre from 0 to 1.
Tensor interval_mask(std::int64_t size, const Tensor& centre, const Tensor& share) {
  const Tensor places = (cast(iota({size}), f32) + 0.5) / size;
  return cast(abs(places - centre) < share / 2, f32);
}

}  // namespace

Mixer MixUp(double alpha, Location where) {
  check_alpha(alpha, where);
  return [alpha, where](const Tensor& images, const Tensor& key) -> Mixed {
    const CallSite site(where);
    if (images.rank() == 0 || (images.dtype() != f32 && images.dtype() != u8)) {
      fail("MixUp needs a batch of f32 or u8, but got {}.", graph::describe(images));
    }
    const Tensor weight = symmetric_beta(key, alpha);
    const Tensor blend = weight * cast(images, f32) + (1 - weight) * cast(reverse(images, 0), f32);
    return {images.dtype() == u8 ? cast(blend + 0.5, u8) : blend, weight};
  };
}

Mixer CutMix(double alpha, Location where) {
  check_alpha(alpha, where);
  return [alpha, where](const Tensor& images, const Tensor& key) -> Mixed {
    const CallSite site(where);
    if (images.rank() != 4) {
      fail("CutMix needs [batch, height, width, channels], but got {}.", graph::describe(images));
    }
    const Tensor side = sqrt(1 - symmetric_beta(key, alpha));
    const Tensor rows = interval_mask(images.shape()[1], uniform(key, 2), side);
    const Tensor columns = interval_mask(images.shape()[2], uniform(key, 3), side);
    const Tensor inside = reshape(rows, {-1, 1, 1}) * reshape(columns, {-1, 1}) > 0;
    return {select(inside, reverse(images, 0), images), 1 - mean(rows) * mean(columns)};
  };
}

}  // namespace lockstep
