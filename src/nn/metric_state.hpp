#pragma once

#include "lockstep/metrics.hpp"
#include "lockstep/variable.hpp"

namespace lockstep {

struct Metric::State {
  std::string name;
  Tally tally;
  Finish finish;
  /// Made at the first update, when their shapes are known.
  std::vector<Variable> sums{};
};

/// A metric of the same kind that has counted nothing.
inline Metric fresh_copy(const Metric& metric, std::string name) {
  return {std::move(name), metric.state().tally, metric.state().finish};
}

}  // namespace lockstep
