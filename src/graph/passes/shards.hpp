#pragma once

#include "graph/ops/rules.hpp"

// What the pass that splits the batch does to single values, in the trace of a replica's program.
namespace lockstep::graph {

/// How a value lies on the replicas.
struct Placement {
  /// The sharded axis, or else `Sharding::replicated` or `Sharding::partial`.
  int axis = Sharding::replicated;
  /// Replica r holds positions r * size up to (r + 1) * size. Those past the end are padding.
  std::int64_t size = 0;

  [[nodiscard]] bool is_sharded() const { return axis >= 0; }
  auto operator<=>(const Placement&) const = default;
};

/// The replicas that hold more than padding, for a large enough batch. In exact mode that is a
/// power of two, and the others must be left out of every sum.
int working_replicas();

/// Its own inverse.
Tensor swap_with_first(const Tensor& x, int axis);

/// This replica's shard of a replicated value.
Tensor take_shard(const Tensor& replicated, Placement wanted);

/// The replicated value, with `length` positions on the axis, from each replica's shard.
Tensor gather_shards(const Tensor& shard, int axis, std::int64_t length);

/// What leaves the result of a reduction or a contraction as it is.
double neutral_element(const Node& node);

/// A shard with `filler` in the place of its padding, which may be NaN.
Tensor replace_padding(const Tensor& shard, int axis, std::int64_t length, const Operand& filler);

/// The complete value's `reduce_deviation` over `axes`, of which `axis` is the sharded one.
Tensor merged_deviation(const Tensor& shard, const std::vector<int>& axes, int axis,
                        std::int64_t length);

}  // namespace lockstep::graph
