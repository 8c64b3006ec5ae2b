#pragma once

#include <functional>

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

// MixUp and CutMix, inside a step. Each row is mixed with its partner in `reverse(images, 0)`, by
// one weight for the whole batch. For every head, the loss is then
//   weight * loss(output, target) + (1 - weight) * loss(output, reverse(target, 0)).
namespace lockstep {

/// What a Mixer makes of a batch.
struct Mixed {
  /// Of the dtype that was given: `u8` is rounded.
  Tensor images;
  /// An `f32` scalar: how much of each row is its own.
  Tensor weight;
};

/// Mixes a batch, given a key from `RandomStream::next_key`. Give it to `Model::compile`, or call
/// it in your own step.
using Mixer = std::function<Mixed(const Tensor& images, const Tensor& key)>;

/// Blends whole rows, of any shape (Zhang et al. 2018). The weight is drawn from Beta(alpha,
/// alpha).
Mixer MixUp(double alpha = 0.2, Location where = Location::current());

/// Pastes in a rectangle of the partner, whose area is drawn likewise (Yun et al. 2019). It is cut
/// off at the image's edges, and the weight counts the pixels that are really left.
Mixer CutMix(double alpha = 1, Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
