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

// Primitives that other families build on, and that have no public form.

/// Repeats `x` to fill `shape`; axis `i` of `x` becomes axis `axes[i]`.
Tensor broadcast_in(const Tensor& x, const Shape& shape, std::vector<int> axes);
Tensor rotate_left(const Tensor& x, int bits);
/// Each element's row-major position, as `i32`.
Tensor positions(const Shape& shape);

/// The axes from 0 to `rank` - 1 that are not in `axes`.
std::vector<int> other_axes(const std::vector<int>& axes, int rank);

/// Checks a window against an NHWC input, works out `same`, and returns the output's size.
Extent resolve_window(std::string_view op, const Tensor& x, Window& window);

}  // namespace lockstep::graph
