#pragma once

#include "graph/ops/rules.hpp"

// Exact mode. The CPU engine gives a row the same bits whichever rows are beside it, so only the
// sums over the batch need care. For those the batch is cut into shards, by its size alone. Each
// shard is summed by itself, and the shards are then combined in one order, wherever they lie.
namespace lockstep::graph {

/// A power of two of the replicas take equal numbers of shards, and any others none.
Shards shards_for(std::int64_t rows, int replicas);

/// This replica's part of a value that has `length` positions on `axis`.
struct ShardedValue {
  Tensor own;
  int axis;
  std::int64_t length;
};

/// The replicated result of a node that reduces or contracts the sharded axis of its operands.
Tensor reduce_exactly(const Node& node, const std::vector<ShardedValue>& operands);

}  // namespace lockstep::graph
