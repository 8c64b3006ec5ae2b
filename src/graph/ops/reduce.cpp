// Reductions.
//   reduce_deviation: the sum of squared distances from the mean. With the plain sum it makes
//   moments that can be merged across replicas without cancellation.
#include <algorithm>

#include "graph/ops/rules.hpp"

namespace lockstep {
namespace {

using graph::Op;

std::vector<int> resolve(const Axes& axes, const Shape& shape) {
  if (!axes.list) return graph::other_axes({}, shape.rank());
  std::vector<int> result = *axes.list;
  for (int& axis : result) axis = resolve_axis(axis, shape);
  std::ranges::sort(result);
  if (const auto twice = std::ranges::adjacent_find(result); twice != result.end()) {
    fail("axis {} of {} is named twice.", *twice, to_string(shape));
  }
  return result;
}

Tensor reduce(Op op, std::string_view name, const Operand& operand, const Axes& wanted, Dims dims,
              std::initializer_list<DType> allowed) {
  const CallSite site(operand.where);
  Tensor x = graph::tensor_of(operand);
  graph::require_dtype(name, x, allowed);
  const std::vector<int> axes = resolve(wanted, x.shape());
  if (axes.empty()) return op == Op::reduce_deviation ? x - x : x;
  std::vector<std::int64_t> kept;
  for (const int axis : graph::other_axes(axes, x.rank())) kept.push_back(x.shape()[axis]);
  Tensor result = graph::emit(op, {x.dtype(), kept}, {x}, graph::attr::Reduce{axes});
  if (dims == Dims::drop) return result;
  Shape shape = x.shape();
  for (const int axis : axes) shape = shape.with(axis, 1);
  return reshape(result, shape);
}

Tensor average(Op op, std::string_view name, const Operand& operand, const Axes& axes, Dims dims) {
  const CallSite site(operand.where);
  const Tensor x = graph::tensor_of(operand);
  const Tensor total = reduce(op, name, x, axes, dims, {f32});
  const std::int64_t count = x.shape().elements() / total.shape().elements();
  return total / count;
}

}  // namespace

Tensor sum(const Operand& x, const Axes& axes, Dims dims) {
  return reduce(Op::reduce_sum, "sum", x, axes, dims, {f32, i32});
}

Tensor max(const Operand& x, const Axes& axes, Dims dims) {
  return reduce(Op::reduce_max, "max", x, axes, dims, {f32, i32});
}

Tensor min(const Operand& x, const Axes& axes, Dims dims) {
  return reduce(Op::reduce_min, "min", x, axes, dims, {f32, i32});
}

Tensor mean(const Operand& x, const Axes& axes, Dims dims) {
  return average(Op::reduce_sum, "mean", x, axes, dims);
}

Tensor variance(const Operand& x, const Axes& axes, Dims dims) {
  return average(Op::reduce_deviation, "variance", x, axes, dims);
}

namespace graph {
namespace {

/// A value of the result's shape, repeated along the reduced axes.
Tensor unreduce(const Backward& step, const Tensor& reduced) {
  const Tensor x = step.operand(0);
  return broadcast_in(reduced, x.shape(), other_axes(step.node.get<attr::Reduce>().axes, x.rank()));
}

Tensor sum_gradient(const Backward& step) { return unreduce(step, step.upstream); }

Tensor extreme_gradient(const Backward& step) {
  const std::vector<int>& axes = step.node.get<attr::Reduce>().axes;
  const Tensor chosen = step.operand(0) == unreduce(step, step.result);
  return select(chosen, unreduce(step, step.upstream / sum(cast(chosen, f32), axes)), 0);
}

Tensor deviation_gradient(const Backward& step) {
  const std::vector<int>& axes = step.node.get<attr::Reduce>().axes;
  const Tensor x = step.operand(0);
  return (x - unreduce(step, mean(x, axes))) * unreduce(step, 2 * step.upstream);
}

std::vector<Sharding> reduce_shardings(const Graph& /*graph*/, const Node& node) {
  const std::vector<int>& axes = node.get<attr::Reduce>().axes;
  std::vector<Sharding> shardings;
  for (const int axis : other_axes(axes, node.type.shape.rank() + static_cast<int>(axes.size()))) {
    shardings.push_back({{axis}, static_cast<int>(shardings.size())});
  }
  for (const int axis : axes) shardings.push_back({{axis}, Sharding::partial});
  return shardings;
}

}  // namespace

Rules make_rules(ReduceOp op) {
  switch (op) {
    case ReduceOp::reduce_sum:
      return {.gradient = sum_gradient,
              .shardings = reduce_shardings,
              .partial_sums = PartialSums::pass};
    case ReduceOp::reduce_max:
      return {
          .gradient = extreme_gradient, .shardings = reduce_shardings, .reduction = Reduction::max};
    case ReduceOp::reduce_min:
      return {
          .gradient = extreme_gradient, .shardings = reduce_shardings, .reduction = Reduction::min};
    // Its partial results are merged by `merged_deviation`.
    case ReduceOp::reduce_deviation:
      return {.gradient = deviation_gradient, .shardings = reduce_shardings};
  }
  unreachable();
}

}  // namespace graph
}  // namespace lockstep
