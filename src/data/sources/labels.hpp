#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace lockstep::data {

struct Labels {
  std::vector<std::string> classes;
  /// For each example, a position in `classes`.
  std::vector<std::int32_t> numbers;
};

using TextOfExample = std::function<std::string(std::int64_t position)>;

/// Numbers the labels of `count` examples. The classes are those given, and another label is an
/// error; or else the distinct labels, in numeric order if all are integers, else alphabetical.
Labels number_labels(std::int64_t count, const TextOfExample& label_of,
                     const TextOfExample& describe, const std::vector<std::string>& classes);

}  // namespace lockstep::data
