#pragma once

#include "strategy/feed.hpp"
#include "strategy/nan_search.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep {

/// What a step tells the host besides its results: values to print, log or keep, and whether its
/// checks held.
class Reports {
 public:
  /// Adds their outputs to a trace that has its results and updates.
  Reports(StepTrace& trace, const std::vector<std::string>& input_names, const Strategy& strategy);

  /// Counts a run with the writer in force, and notes in `context` if its summaries are to be kept.
  void claim_log(StepContext& context) const;

  /// Prints and logs, and throws if a check failed. `outputs` are those that were added.
  void deliver(std::span<const Array> outputs, const StepContext& context) const;

 private:
  bool is_chief_;
  std::vector<graph::Output> shown_;
  std::vector<graph::HostCall> host_calls_;
  std::vector<graph::Check> checks_;
  std::optional<NanSearch> nan_search_;
};

}  // namespace lockstep
