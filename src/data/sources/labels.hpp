#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/sources/in_memory.hpp"

namespace lockstep::data {

struct Labels {
  std::vector<std::string> classes;
  /// For each example, an `i32` position in `classes`.
  Array numbers;
};

/// Numbers the labels of `count` examples. The classes are those given, and another label is an
/// error; or else the distinct labels, in numeric order if all are integers, else alphabetical.
Labels number_labels(std::int64_t count, const TextOfExample& label_of,
                     const TextOfExample& describe, const std::vector<std::string>& classes);

}  // namespace lockstep::data
