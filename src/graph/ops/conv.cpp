// The convolution and its two adjoints, which share the forward op's `window`.
//   conv(x, kernel), conv_input_grad(dy, kernel), conv_kernel_grad(x, dy)
#include "graph/ops/rules.hpp"

namespace lockstep {

using graph::Op;

Tensor conv2d(const Operand& x, const Operand& kernel, const ConvOptions& options) {
  const CallSite site(x.where);
  const Tensor images = graph::tensor_of(x);
  const Tensor filters = graph::tensor_of(kernel);
  graph::require_dtype("conv2d", filters, {f32});
  const Shape& shape = filters.shape();
  if (shape.rank() != 4) {
    fail("conv2d needs a kernel as [height, width, in, out], but got {}.",
         graph::describe(filters));
  }
  graph::Window window{
      {shape[0], shape[1]}, options.stride, options.dilation, options.padding, options.groups};
  const Extent size = graph::resolve_window("conv2d", images, window);
  if (options.groups < 1 || shape[3] % options.groups != 0) {
    fail("conv2d cannot cut {} filters into {} groups.", shape[3], options.groups);
  }
  if (images.shape()[3] != shape[2] * options.groups) {
    fail("the kernel {} is for {} input channels, but conv2d got {}.", graph::describe(filters),
         shape[2] * options.groups, graph::describe(images));
  }
  return graph::emit(Op::conv, {f32, {images.shape()[0], size.height, size.width, shape[3]}},
                     {images, filters}, {.window = window});
}

Tensor graph::conv_gradient(const Backward& step) {
  const auto apply = [&](Op op, const Tensor& a, const Tensor& b) {
    return emit(op, type_of(step.operand(step.wanted)), {a, b}, step.node.attributes);
  };
  // Each of the three is linear in both operands, so they are one another's gradients.
  const Tensor& g = step.upstream;
  const Tensor other = step.operand(1 - step.wanted);
  const bool first = step.wanted == 0;
  if (step.node.op == Op::conv) {
    return first ? apply(Op::conv_input_grad, g, other) : apply(Op::conv_kernel_grad, other, g);
  }
  if (step.node.op == Op::conv_input_grad) {
    return first ? apply(Op::conv, g, other) : apply(Op::conv_kernel_grad, g, other);
  }
  return first ? apply(Op::conv_input_grad, other, g) : apply(Op::conv, other, g);
}

}  // namespace lockstep
