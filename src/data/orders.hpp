#pragma once

#include "data/examples.hpp"

/// Stages that choose and order examples, and leave each as it is.
namespace lockstep::data {

using Positions = std::vector<std::int64_t>;

/// 0 up to `count`, shuffled through a buffer of that size; with 0, through one that holds all.
Positions random_order(std::int64_t count, Random random, std::int64_t buffer = 0);

SharedExamples selected(SharedExamples input, std::shared_ptr<const Positions> positions);

/// `count` examples, from position `begin` on and `step` apart.
SharedExamples strided(SharedExamples input, std::int64_t begin, std::int64_t step,
                       std::int64_t count);

/// `count` examples from passes of `open`, end to end, each with a fork of `random`.
SharedExamples repeated(Opener open, const Random& random, std::int64_t count);

SharedExamples concatenated(SharedExamples first, SharedExamples second);

}  // namespace lockstep::data
