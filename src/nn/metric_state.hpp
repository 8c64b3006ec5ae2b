#pragma once

#include "core/handles.hpp"
#include "lockstep/metrics.hpp"
#include "lockstep/variable.hpp"

namespace lockstep {

struct Metric::State {
  /// The sums on the host. Empty if nothing has been counted.
  [[nodiscard]] Sums read() const;

  std::string name;
  Tally tally;
  Finish finish;
  /// Two for each sum: its value in f32, and what rounding has taken from that. They are made at
  /// the first update, when their shapes are known.
  std::vector<Variable> sums{};
};

/// A metric of the same kind that has counted nothing.
inline Metric fresh_copy(const Metric& metric, std::string name) {
  return {std::move(name), state_of(metric).tally, state_of(metric).finish};
}

/// A score with nothing to divide by is 0.
inline double share_of(double part, double whole) { return whole == 0 ? 0 : part / whole; }

}  // namespace lockstep
