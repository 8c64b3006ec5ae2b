// Pooling and its adjoints, which share the forward op's `window`.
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
                     {.window = window});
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

Tensor graph::pool_gradient(const Backward& step) {
  const Type type = type_of(step.operand(step.wanted));
  const Attributes& attributes = step.node.attributes;
  switch (step.node.op) {
    case Op::max_pool:
      return emit(Op::max_pool_grad, type, {step.operand(0), step.upstream}, attributes);
    case Op::sum_pool: return emit(Op::sum_pool_grad, type, {step.upstream}, attributes);
    case Op::sum_pool_grad: return emit(Op::sum_pool, type, {step.upstream}, attributes);
    default:
      fail(
          "the gradient of max_pool2d has no gradient of its own.\n"
          "  Use average_pool2d, or stop_gradient on the first gradient.");
  }
}

}  // namespace lockstep
