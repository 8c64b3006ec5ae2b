#pragma once

#include "data/examples.hpp"

namespace lockstep::data {

using TextOfExample = std::function<std::string(std::int64_t position)>;

/// An example for each row of the arrays.
SharedExamples in_memory(Arrays features, TextOfExample describe);

/// The input's examples, each with its row of some more arrays.
SharedExamples annotated(SharedExamples input, Arrays columns);

/// The input's examples without some of their features.
SharedExamples without_features(SharedExamples input, std::vector<std::string> names);

}  // namespace lockstep::data
