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

/// Call it in a catch block around a user's function. A plain Error or std::runtime_error is thrown
/// again as an Error that names the example and the stage's line. Any other class passes unchanged.
[[noreturn]] void rethrow_with_context(const Examples& examples, std::int64_t position,
                                       SourceLine where);

}  // namespace lockstep::data
