#pragma once

#include "graph/graph.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/variable.hpp"

namespace lockstep::test {

/// A step as it was written, before any pass.
struct Traced {
  graph::Graph graph;
  /// The values of the graph's parameters: first the inputs, then the variables.
  std::vector<Array> inputs;
  std::vector<Array> variables;
};

Traced trace(const StepBody& body, const Arrays& inputs = {});

}  // namespace lockstep::test
