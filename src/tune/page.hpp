#pragma once

#include "lockstep/tune.hpp"

namespace lockstep::tune {

/// A scan's report.html: the best trial, each parameter against the metric, and all trials.
std::string make_page(const std::string& title, const Space& space, const std::string& metric,
                      const Results& results);

}  // namespace lockstep::tune
