// Pooling and its adjoints, which share the forward op's `Window`.
//   max_pool(x), max_pool_grad(x, dy), sum_pool(x), sum_pool_grad(dy)
#include "graph/ops/rules.hpp"

namespace lockstep {
namespace {

using graph::Op;

Tensor pool(Op op, std::string_view name, const Tensor& x, Extent size,
            const PoolOptions& options) {
  graph::Window window{.size = size,
                       .stride = options.stride == 0 ? size : options.stride,
                       .padding = options.padding};
  const Extent output = graph::resolve_window(name, x, window);
  return graph::emit(op, {f32, x.shape().with(1, output.height).with(2, output.width)}, {x},
                     window);
}

}  // namespace

Tensor max_pool2d(const Operand& x, Extent window, const PoolOptions& options) {
  const CallSite site(x.where);
  return pool(Op::max_pool, "max_pool2d", graph::tensor_of(x), window, options);
}

Tensor average_pool2d(const Operand& x, Extent window, const PoolOptions& options) {
  const CallSite site(x.where);
  const Tensor images = graph::tensor_of(x);
  const Tensor total = pool(Op::sum_pool, "average_pool2d", images, window, options);
  if (options.padding == valid) return total * (1.0 / window.height / window.width);
  const Tensor ones = full({1, images.shape()[1], images.shape()[2], 1}, 1);
  return total / pool(Op::sum_pool, "average_pool2d", ones, window, options);
}

namespace graph {
namespace {

Tensor max_pool_gradient(const Backward& step) {
  const Tensor x = step.operand(0);
  return emit(Op::max_pool_grad, type_of(x), {x, step.upstream}, step.node.attributes);
}

Tensor max_pool_grad_gradient(const Backward& /*step*/) {
  fail("the gradient of max_pool2d has no gradient of its own.",
       Hint("Use average_pool2d, or stop_gradient on the first gradient."));
}

/// The gradient of a linear op is its adjoint.
template <Op adjoint>
Tensor linear_gradient(const Backward& step) {
  return emit(adjoint, type_of(step.operand(0)), {step.upstream}, step.node.attributes);
}

std::vector<Sharding> by_image(const Graph& /*graph*/, const Node& node) {
  return {{std::vector(node.operands.size(), 0), 0}};
}

}  // namespace

Rules make_rules(PoolOp op) {
  switch (op) {
    case PoolOp::max_pool: return {.gradient = max_pool_gradient, .shardings = by_image};
    case PoolOp::max_pool_grad: return {.gradient = max_pool_grad_gradient, .shardings = by_image};
    case PoolOp::sum_pool:
      return {.gradient = &linear_gradient<Op::sum_pool_grad>, .shardings = by_image};
    case PoolOp::sum_pool_grad:
      return {.gradient = &linear_gradient<Op::sum_pool>, .shardings = by_image};
  }
  unreachable();
}

}  // namespace graph
}  // namespace lockstep
