#pragma once

#include "graph/trace.hpp"

namespace lockstep {

/// Finds where a NaN in a step's results began. One that a `select` drops on the way is no fault.
class NanSearch {
 public:
  /// Adds an output to a finished trace, with a flag for each value. `parameters` names each
  /// parameter, as in `the input "x"`.
  NanSearch(graph::Trace& trace, std::vector<std::string> parameters);

  /// Takes what a run gave as that output, and fails if any result holds NaN. The message begins
  /// with `prefix`.
  void require_none(const Array& flags, std::string_view prefix) const;

 private:
  graph::Graph graph_;
  std::vector<std::string> parameters_;
  /// The node that each flag is about.
  std::vector<graph::Id> watched_;
};

}  // namespace lockstep
