#pragma once

#include "graph/ops/rules.hpp"

// What the pass that splits the batch does to single values, in the trace of a replica's program.
namespace lockstep::graph {

/// How a value lies on the replicas.
struct Placement {
  /// The axis that is cut, or else `Cut::whole` or `Cut::partial`.
  int axis = Cut::whole;
  /// Replica r holds positions r * size up to (r + 1) * size. Those past the end are padding.
  std::int64_t size = 0;

  [[nodiscard]] bool is_cut() const { return axis >= 0; }
  auto operator<=>(const Placement&) const = default;
};

/// This replica's part of a whole value.
Tensor take_part(const Tensor& whole, Placement wanted);

/// The whole value, with `length` positions on the axis, from each replica's part.
Tensor join_parts(const Tensor& part, int axis, std::int64_t length);

/// A part with `filler` in the place of its padding, which may be NaN.
Tensor replace_padding(const Tensor& part, int axis, std::int64_t length, const Operand& filler);

/// The whole value's `reduce_deviation` over `axes`, of which `axis` is the one that is cut.
Tensor merged_deviation(const Tensor& part, const std::vector<int>& axes, int axis,
                        std::int64_t length);

}  // namespace lockstep::graph
