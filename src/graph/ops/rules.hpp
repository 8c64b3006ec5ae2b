#pragma once

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"

namespace lockstep::graph {

/// What a gradient rule is told: it returns the gradient for one `f32` operand of `node`.
struct Backward {
  const Node& node;
  Tensor result;
  /// The loss's gradient with respect to `result`.
  Tensor upstream;
  /// The operand whose gradient is wanted.
  int wanted;

  [[nodiscard]] Tensor operand(int index) const {
    return Trace::current().tensor(node.operands[index]);
  }
};

Tensor elementwise_gradient(const Backward& step);
Tensor layout_gradient(const Backward& step);
Tensor reduce_gradient(const Backward& step);
Tensor matmul_gradient(const Backward& step);
Tensor conv_gradient(const Backward& step);
Tensor pool_gradient(const Backward& step);

/// One way to share a node's work among replicas: the axis on which each operand is cut into parts,
/// and what the node then gives when it is run on those parts.
struct Cut {
  /// In place of an axis: every replica has the same, complete value.
  static constexpr int whole = -1;
  /// In place of the result's axis: the replicas' results have yet to be reduced to one.
  static constexpr int partial = -2;

  std::vector<int> operands;
  int result;
  /// The elements that one position on the cut axis stands for, where a reshape changes that.
  std::int64_t operand_unit = 1;
  std::int64_t result_unit = 1;
};

/// Every way to cut a node of the family. A convolution and a pooling are cut alike.
std::vector<Cut> elementwise_cuts(const Node& node);
std::vector<Cut> layout_cuts(const Graph& graph, const Node& node);
std::vector<Cut> reduce_cuts(const Node& node);
std::vector<Cut> matmul_cuts(const Node& node);
std::vector<Cut> window_cuts(const Node& node);

// Primitives that other families build on, and that have no public form.

/// Repeats `x` to fill `shape`; axis `i` of `x` becomes axis `axes[i]`.
Tensor broadcast_in(const Tensor& x, const Shape& shape, std::vector<int> axes);
Tensor rotate_left(const Tensor& x, int bits);
/// Each element's row-major position, as `i32`.
Tensor positions(const Shape& shape);

// These are for graphs that run on several replicas.

/// This replica's number, as an `i32` scalar.
Tensor replica_id();
/// This replica's even share of the first axis.
Tensor own_rows(const Tensor& x);
/// All replicas' values, joined along the first axis.
Tensor all_gather(const Tensor& x);
/// `reduction` is `reduce_sum`, `reduce_max` or `reduce_min`.
Tensor all_reduce(const Tensor& x, Op reduction = Op::reduce_sum);

/// The axes from 0 to `rank` - 1 that are not in `axes`.
std::vector<int> other_axes(const std::vector<int>& axes, int rank);

/// Checks a window against an NHWC input, works out `same`, and returns the output's size.
Extent resolve_window(std::string_view op, const Tensor& x, Window& window);

}  // namespace lockstep::graph
