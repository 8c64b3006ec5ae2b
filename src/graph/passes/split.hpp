#pragma once

#include "graph/graph.hpp"

namespace lockstep::graph {

/// The rows that each replica holds of `rows` in all. Those past the end are padding.
constexpr std::int64_t rows_per_replica(std::int64_t rows, int replicas) {
  return (rows + replicas - 1) / replicas;
}

/// Turns a simplified graph for the whole batch into the one that each replica runs.
///
/// Each input that has an axis is sharded along its first, and its padding may hold anything.
/// Variables and outputs are replicated. For several replicas, the result has no composites.
Graph split(const Graph& graph, int replicas);

/// Moves each all-reduce to where its result is first needed, and joins those that then meet.
Graph combine_all_reduces(const Graph& graph);

}  // namespace lockstep::graph
