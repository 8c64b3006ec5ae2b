#pragma once

#include <cstdint>

#include "lockstep/strategy.hpp"
#include "lockstep/variable.hpp"

namespace lockstep::test {

struct RandomGraphOptions {
  /// The size of every input's first axis. Other axes sometimes have this size too.
  std::int64_t rows = 5;
  /// About how many ops are drawn.
  int ops = 30;
};

/// A step that is a pure function of a seed, for comparing one way of running it with another.
///
/// Values stay of the order of 1, and masks and differentiated kinks are fed only values that
/// nothing has rounded. So two correct runs differ by rounding alone: `near(a, b, tolerance)`.
struct RandomGraph {
  static constexpr double tolerance = 5e-5;

  /// Makes new variables, on the strategy in scope.
  explicit RandomGraph(std::uint64_t seed, RandomGraphOptions options = {});

  Arrays inputs;
  std::vector<Variable> variables;
  /// Returns values and gradients, and updates the variables.
  StepBody body;
};

}  // namespace lockstep::test
