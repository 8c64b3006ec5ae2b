#pragma once

#include <optional>
#include <string_view>

#include "lockstep/array.hpp"

namespace lockstep::io {

/// The features of a serialised `tf.train.Example`, sorted by name, or nothing if it is not one.
/// They are `bytes`, `f32` or `i64`; a list of one value is a scalar.
std::optional<Arrays> parse_example(std::string_view record);

}  // namespace lockstep::io
