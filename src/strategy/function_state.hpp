#pragma once

#include <list>

#include "strategy/traced_step.hpp"

namespace lockstep {

struct Function::State {
  /// Runs the step. The inputs are read inside the call, so that all ranks learn if that fails.
  Arrays run(const std::function<Feed()>& read);
  Arrays run(const data::Batch& batch, std::function<std::string()> describe_step = {});
  /// Compiles for a batch, of which it decodes one row alone: the whole may be too large to hold.
  Footprint check(const data::Batch& batch);

  Strategy strategy;
  StepBody body;
  /// The most recently used first.
  std::list<TracedStep> steps{};
  int traces = 0;
};

}  // namespace lockstep
