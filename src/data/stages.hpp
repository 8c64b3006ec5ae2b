#pragma once

#include "core/call_site.hpp"
#include "data/examples.hpp"

/// Stages that change what an example holds.
namespace lockstep::data {

/// A transform's errors are blamed on `where`, the line that added it.
SharedExamples mapped(SharedExamples input, std::shared_ptr<const RandomTransform> transform,
                      const Random& random, SourceLine where);

SharedExamples cached(SharedExamples input);

/// As long as the shorter of the two.
SharedExamples zipped(SharedExamples left, SharedExamples right, SourceLine where);

/// Called in a handler for what a user's function threw: fails with the example's name before it.
[[noreturn]] void blame(const Examples& examples, std::int64_t position, SourceLine where);

}  // namespace lockstep::data
