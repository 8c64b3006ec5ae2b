#pragma once

#include <functional>
#include <string>

#include "lockstep/array.hpp"
#include "lockstep/random.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// Makes a weight's first value, as `f32`. `random` is keyed by the model's seed and the weight's
/// path. A weight's last axis counts as its outputs, and the one before as its inputs.
using Initializer = std::function<Array(const Shape& shape, Random& random)>;

/// One value, everywhere.
Initializer filled_with(float value);
inline Initializer zeros() { return filled_with(0); }
inline Initializer ones() { return filled_with(1); }

/// Uniform from -`limit` to `limit`.
Initializer uniform_within(double limit = 0.05, Location where = Location::current());
/// Normal about 0.
Initializer normal(double stddev = 0.05, Location where = Location::current());
/// The same, but a value beyond twice `stddev` is drawn again.
Initializer truncated_normal(double stddev = 0.05, Location where = Location::current());

// These keep a signal's variance from layer to layer. As in Keras, the normal ones are truncated,
// and widened to make up for it.

/// With variance 2 / (fan in + fan out).
Initializer glorot_uniform();
Initializer glorot_normal();
/// With variance 2 / fan in: for layers followed by a ReLU.
Initializer he_uniform();
Initializer he_normal();
/// With variance 1 / fan in: for layers followed by a SELU.
Initializer lecun_uniform();
Initializer lecun_normal();

/// As a matrix with a column for each output: orthonormal columns, or rows if those are fewer.
Initializer orthogonal(double gain = 1);

/// By its Keras name, in any letter case: "he_normal", "GlorotUniform", "random_normal".
Initializer initializer_named(const std::string& name, Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
