#pragma once

#include "graph/graph.hpp"

namespace lockstep::graph {

/// How a step's rows are dealt out.
struct Replication {
  /// For exact mode, where the shards depend on the batch's rows alone.
  static Replication exact(int replicas, std::int64_t rows);

  /// The rows that each replica holds of `rows` in all. Those past the end are padding.
  [[nodiscard]] std::int64_t rows_per_replica(std::int64_t rows) const {
    if (shards.in_all == 0) return (rows + replicas - 1) / replicas;
    return (rows + shards.in_all - 1) / shards.in_all * shards.per_replica;
  }

  int replicas = 1;
  Shards shards{};
};

/// Turns a simplified graph for the whole batch into the one that each replica runs.
///
/// Each input that has an axis is sharded along its first, and its padding may hold anything.
/// Variables and outputs are replicated. For several replicas, or in exact mode, the result has no
/// composites.
Graph split(const Graph& graph, const Replication& replication);
inline Graph split(const Graph& graph, int replicas) { return split(graph, Replication{replicas}); }

/// Moves each all-reduce to where its result is first needed, and joins those that then meet.
Graph combine_all_reduces(const Graph& graph);

}  // namespace lockstep::graph
