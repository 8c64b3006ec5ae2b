#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/array.hpp"

/// Files made byte by byte from their formats' definitions, with none of the library's code.
namespace lockstep::test {

/// The low `size` bytes of a number.
std::string little_endian(std::uint64_t value, int size);
std::string big_endian(std::uint64_t value, int size);

/// A serialised `tf.train.Example` of `bytes`, `f32` and `i64` features.
std::string example_bytes(const Arrays& features);

/// A TFRecord file that holds these records.
std::string tfrecord_bytes(const std::vector<std::string>& records);

/// An IDX file of unsigned bytes.
std::string idx_bytes(const Shape& shape, const std::string& elements);

}  // namespace lockstep::test
