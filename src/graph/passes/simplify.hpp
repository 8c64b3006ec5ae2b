#pragma once

#include <functional>
#include <vector>

#include "graph/graph.hpp"

namespace lockstep::graph {

/// For each node, whether one of `results` needs it.
std::vector<bool> find_live_nodes(const Graph& graph, const std::vector<Id>& results);

/// Drops nodes that no result needs, and updates that write back what was read.
Graph remove_dead_nodes(const Graph& graph);

/// Merges repeated nodes, applies algebraic identities, and then removes dead nodes.
Graph simplify(const Graph& graph);

/// Computes the outputs of a graph that has no parameters.
using Evaluator = std::function<std::vector<Array>(const Graph&)>;

/// Replaces small values that depend on no parameter by constants, and simplifies the rest. The
/// caller lends a back end, so that no op needs a second implementation here.
Graph fold_constants(const Graph& graph, const Evaluator& evaluate);

}  // namespace lockstep::graph
