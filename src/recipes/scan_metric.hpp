#pragma once

#include "recipes/architectures.hpp"

// The score that ranks a scan's trials. `given` is the scan's own option `metric`.
namespace lockstep::recipes {

/// The trials' options, with that metric among those that they report.
Options with_metric(Options options, const std::optional<std::string>& given);

/// Its name among their scores. One that they will not have is an error.
std::string choose_metric(const std::optional<std::string>& given, const Heads& heads,
                          const Options& options);

}  // namespace lockstep::recipes
