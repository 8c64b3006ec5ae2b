#pragma once

#include <optional>
#include <string_view>

#include "lockstep/array.hpp"

namespace lockstep::io {

/// Far above real use. Names are looked up one by one, so millions would take for ever.
constexpr int most_features = 10'000;

/// The features of a serialised `tf.train.Example`, sorted by name, or nothing if it is not one.
/// They are `bytes`, `f32` or `i64`; a list of one value is a scalar.
std::optional<Arrays> parse_example(std::string_view record);

/// Whether it is a `tf.train.SequenceExample`, of which `parse_example` gives the context alone.
bool is_sequence_example(std::string_view record);

/// The reverse of `parse_example`, with dtypes stored as `RecordWriter::write` says.
std::string serialize_example(const Arrays& features);

}  // namespace lockstep::io
