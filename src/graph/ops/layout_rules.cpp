// The gradients and shardings of the ops in layout.cpp.
#include <algorithm>
#include <tuple>

#include "graph/ops/rules.hpp"

namespace lockstep::graph {
namespace {

Tensor broadcast_gradient(const Backward& step) {
  return sum(step.upstream,
             other_axes(step.node.get<attr::Broadcast>().axes, step.upstream.rank()));
}

std::vector<Sharding> broadcast_shardings(const Graph& graph, const Node& node) {
  const std::vector<int>& axes = node.get<attr::Broadcast>().axes;
  std::vector<Sharding> shardings = along_any_axis(graph, node);
  for (Sharding& sharding : shardings) sharding.operands = {Sharding::replicated};
  for (int axis = 0; axis < std::ssize(axes); ++axis) shardings[axes[axis]].operands = {axis};
  return shardings;
}

Tensor reshape_gradient(const Backward& step) {
  return reshape(step.upstream, step.operand(0).shape());
}

/// A reshape carries shards between two axes that have equally many elements outside them.
std::vector<Sharding> reshape_shardings(const Graph& graph, const Node& node) {
  const Shape& from = graph[node.operands[0]].type.shape;
  const Shape& to = node.type.shape;
  std::vector<Sharding> shardings;
  std::int64_t from_unit = from.elements();
  for (int a = 0; a < from.rank(); ++a) {
    from_unit /= from[a];
    std::int64_t to_unit = to.elements();
    for (int b = 0; b < to.rank(); ++b) {
      to_unit /= to[b];
      if (from[a] * from_unit != to[b] * to_unit) continue;
      shardings.push_back({{a}, b, from_unit, to_unit});
    }
  }
  // Next to an axis of size 1 there are several ways. Those that keep an axis as it is come first.
  std::ranges::sort(shardings, {}, [&](const Sharding& each) {
    return std::tuple(from[each.operands[0]] != to[each.result], each.operands[0], each.result);
  });
  return shardings;
}

Tensor transpose_gradient(const Backward& step) {
  const std::vector<int>& order = step.node.get<attr::Transpose>().order;
  std::vector<int> inverse(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) inverse[order[axis]] = axis;
  return transpose(step.upstream, inverse);
}

std::vector<Sharding> transpose_shardings(const Graph& graph, const Node& node) {
  std::vector<Sharding> shardings = along_any_axis(graph, node);
  for (Sharding& each : shardings) each.operands = {node.get<attr::Transpose>().order[each.result]};
  return shardings;
}

Tensor slice_gradient(const Backward& step) {
  const auto [axis, begin] = step.node.get<attr::Slice>();
  const std::int64_t end = begin + step.upstream.shape()[axis];
  return pad(step.upstream, axis, begin, step.operand(0).shape()[axis] - end);
}

Tensor reverse_gradient(const Backward& step) {
  return reverse(step.upstream, step.node.get<attr::Axis>().axis);
}

Tensor concatenate_gradient(const Backward& step) {
  const int axis = step.node.get<attr::Axis>().axis;
  std::int64_t begin = 0;
  for (int part = 0; part < step.wanted; ++part) begin += step.operand(part).shape()[axis];
  return slice(step.upstream, axis, begin, begin + step.operand(step.wanted).shape()[axis]);
}

/// Along any axis but the one that the node's attributes name.
template <class Along>
std::vector<Sharding> along_other_axes(const Graph& graph, const Node& node) {
  std::vector<Sharding> shardings = along_any_axis(graph, node);
  shardings.erase(shardings.begin() + node.get<Along>().axis);
  return shardings;
}

}  // namespace

Rules make_rules(LayoutOp op) {
  switch (op) {
    case LayoutOp::broadcast:
      return {.gradient = broadcast_gradient, .shardings = broadcast_shardings};
    case LayoutOp::reshape:
      return {.gradient = reshape_gradient,
              .shardings = reshape_shardings,
              .partial_sums = PartialSums::pass};
    case LayoutOp::transpose:
      return {.gradient = transpose_gradient,
              .shardings = transpose_shardings,
              .partial_sums = PartialSums::pass};
    case LayoutOp::slice:
      return {.gradient = slice_gradient,
              .shardings = &along_other_axes<attr::Slice>,
              .reshards = true};
    case LayoutOp::reverse:
      return {.gradient = reverse_gradient,
              .shardings = &along_other_axes<attr::Axis>,
              .reshards = true};
    case LayoutOp::concatenate:
      return {.gradient = concatenate_gradient,
              .shardings = &along_other_axes<attr::Axis>,
              .reshards = true};
  }
  unreachable();
}

}  // namespace lockstep::graph
