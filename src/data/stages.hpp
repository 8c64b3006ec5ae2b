#pragma once

#include "data/examples.hpp"

namespace lockstep::data {

/// A transform's errors are blamed on `where`, the line that added it.
SharedExamples mapped(SharedExamples input, std::shared_ptr<const RandomTransform> transform,
                      const Random& random, Location where);

SharedExamples shuffled(SharedExamples input, Random random);

SharedExamples first(SharedExamples input, std::int64_t count);

}  // namespace lockstep::data
