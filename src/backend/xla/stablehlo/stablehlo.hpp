#pragma once

#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::backend::xla {

/// A graph as StableHLO text, in the generic form of each op, which changes least between versions.
struct Module {
  std::string text;
  /// The graph's parameter for each argument of `main`. Those that nothing reads are left out.
  std::vector<int> arguments;
};

/// `main` returns the graph's outputs and then its updates, each of which may reuse the memory of
/// its variable's old value.
Module to_stablehlo(const graph::Graph& graph, MatrixPrecision precision);

/// The same, for a module that goes to a compiler. If LOCKSTEP_XLA_DUMP names a folder, the text is
/// written there too.
Module to_compile(const graph::Graph& graph, MatrixPrecision precision);

}  // namespace lockstep::backend::xla
