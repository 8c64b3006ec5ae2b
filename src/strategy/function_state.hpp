#pragma once

#include <list>

#include "core/handles.hpp"
#include "strategy/traced_step.hpp"

namespace lockstep {

struct Function::State {
  /// Runs the step. The inputs are read inside the call, so that all ranks learn if that fails.
  Arrays run(const std::function<Feed()>& read);
  /// `fit` gives its step and epoch, for messages.
  Arrays run(const data::Batch& batch, std::int64_t step = 0, int epoch = 0);
  /// Compiles for a batch, of which it decodes one row alone: the whole may be too large to hold.
  Footprint check(const data::Batch& batch);

  Strategy strategy;
  StepBody body;
  /// The most recently used first.
  std::list<TracedStep> steps{};
  int traces = 0;
  std::int64_t calls = 0;
  /// How long the last call waited for its batch.
  double seconds_reading = 0;
};

}  // namespace lockstep
