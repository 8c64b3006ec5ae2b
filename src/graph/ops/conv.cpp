// The convolution and its two adjoints, which share the forward op's `Window`.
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
                     {images, filters}, window);
}

Tensor conv2d_transpose(const Operand& x, const Operand& kernel,
                        const ConvTransposeOptions& options) {
  const CallSite site(x.where);
  const Tensor images = graph::tensor_of(x);
  const Tensor filters = graph::tensor_of(kernel);
  graph::require_dtype("conv2d_transpose", images, {f32});
  graph::require_dtype("conv2d_transpose", filters, {f32});
  const Shape& shape = filters.shape();
  if (images.rank() != 4 || shape.rank() != 4 || images.shape()[3] != shape[3]) {
    fail("the shapes in conv2d_transpose do not match: {} and {}.", graph::describe(images),
         graph::describe(filters),
         Hint("It takes [batch, height, width, in] with [height, width, out, in]."));
  }
  const auto& [stride, padding, dilation, extra] = options;
  graph::Window window{{shape[0], shape[1]}, stride, dilation, padding};
  const Extent size = graph::transposed_size(images, window, extra);
  const Type type{f32, {images.shape()[0], size.height, size.width, shape[2]}};
  graph::resolve_window("conv2d_transpose", full(type.shape, 0), window);
  return graph::emit(Op::conv_input_grad, type, {images, filters}, window);
}

namespace graph {
namespace {

// Each of the three is linear in both operands, so they are one another's gradients.

Tensor emit_adjoint(const Backward& step, Op op, const Tensor& a, const Tensor& b) {
  return emit(op, type_of(step.operand(step.wanted)), {a, b}, step.node.attributes);
}

Tensor conv_gradient(const Backward& step) {
  return step.wanted == 0
             ? emit_adjoint(step, Op::conv_input_grad, step.upstream, step.operand(1))
             : emit_adjoint(step, Op::conv_kernel_grad, step.operand(0), step.upstream);
}

Tensor input_grad_gradient(const Backward& step) {
  return step.wanted == 0
             ? emit_adjoint(step, Op::conv, step.upstream, step.operand(1))
             : emit_adjoint(step, Op::conv_kernel_grad, step.upstream, step.operand(0));
}

Tensor kernel_grad_gradient(const Backward& step) {
  return step.wanted == 0 ? emit_adjoint(step, Op::conv_input_grad, step.operand(1), step.upstream)
                          : emit_adjoint(step, Op::conv, step.operand(0), step.upstream);
}

std::vector<Sharding> by_image(const Graph& /*graph*/, const Node& /*node*/) {
  return {{{0, Sharding::replicated}, 0}};
}

std::vector<Sharding> summed_over_images(const Graph& /*graph*/, const Node& /*node*/) {
  return {{{0, 0}, Sharding::partial}};
}

}  // namespace

Rules make_rules(ConvOp op) {
  switch (op) {
    case ConvOp::conv: return {.gradient = conv_gradient, .shardings = by_image};
    case ConvOp::conv_input_grad: return {.gradient = input_grad_gradient, .shardings = by_image};
    case ConvOp::conv_kernel_grad:
      return {.gradient = kernel_grad_gradient, .shardings = summed_over_images};
  }
  unreachable();
}

}  // namespace graph
}  // namespace lockstep
