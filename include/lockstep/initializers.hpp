#pragma once

#include <functional>

#include "lockstep/array.hpp"
#include "lockstep/random.hpp"

namespace lockstep {

/// Makes a weight's first value, as `f32`. `random` is keyed by the model's seed and the weight's
/// path. A weight's last axis counts as its outputs, and the one before as its inputs.
using Initializer = std::function<Array(const Shape& shape, Random& random)>;

Initializer filled_with(float value);
inline Initializer zeros() { return filled_with(0); }
inline Initializer ones() { return filled_with(1); }
/// Uniform, with variance 2 / (fan in + fan out).
Initializer glorot_uniform();
/// Uniform, with variance 2 / fan in: for layers followed by a ReLU.
Initializer he_uniform();

}  // namespace lockstep
