// Ops that move elements without changing them.
//   broadcast:   operand axis `i` becomes axis `axes[i]`, with the same size; `axes` ascends.
//   transpose:   result axis `i` is operand axis `axes[i]`.
//   slice:       `axes` holds one axis, and `number` the first position on it.
//   reverse, concatenate: `axes` holds one axis.
#include <algorithm>
#include <tuple>

#include "graph/ops/rules.hpp"

namespace lockstep {

using graph::describe;
using graph::Op;

namespace {

/// A reshape keeps a cut between two axes that have equally many elements outside them.
std::vector<graph::Cut> reshape_cuts(const Shape& from, const Shape& to) {
  std::vector<graph::Cut> cuts;
  std::int64_t from_unit = from.elements();
  for (int a = 0; a < from.rank(); ++a) {
    from_unit /= from[a];
    std::int64_t to_unit = to.elements();
    for (int b = 0; b < to.rank(); ++b) {
      to_unit /= to[b];
      if (from[a] * from_unit != to[b] * to_unit) continue;
      cuts.push_back({{a}, b, from_unit, to_unit});
    }
  }
  // Next to an axis of size 1 there are several ways. Those that keep an axis as it is come first.
  std::ranges::sort(cuts, {}, [&](const graph::Cut& cut) {
    return std::tuple(from[cut.operands[0]] != to[cut.result], cut.operands[0], cut.result);
  });
  return cuts;
}

}  // namespace

std::vector<int> graph::other_axes(const std::vector<int>& axes, int rank) {
  std::vector<int> others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

Tensor graph::broadcast_in(const Tensor& x, const Shape& shape, std::vector<int> axes) {
  if (x.shape() == shape) return x;
  return emit(Op::broadcast, {x.dtype(), shape}, {x}, {.axes = std::move(axes)});
}

Tensor reshape(const Operand& x, const Shape& shape) {
  const CallSite site(x.where);
  Tensor value = graph::tensor_of(x);
  std::vector<std::int64_t> dims = shape.dims();
  if (const auto open = std::ranges::find(dims, -1); open != dims.end()) {
    *open = 1;
    if (std::ranges::min(dims) > 0) *open = value.shape().elements() / Shape(dims).elements();
  }
  if (std::ranges::any_of(dims, [](std::int64_t size) { return size < 1; }) ||
      Shape(dims).elements() != value.shape().elements()) {
    fail("cannot reshape {} to {}.\n  The sizes must multiply to {}; one of them may be -1.",
         describe(value), to_string(shape), value.shape().elements());
  }
  if (value.shape() == dims) return value;
  return graph::emit(Op::reshape, {value.dtype(), dims}, {value});
}

Tensor broadcast_to(const Operand& x, const Shape& shape) {
  const CallSite site(x.where);
  Tensor value = graph::tensor_of(x);
  if (value.shape() == shape) return value;
  std::vector<std::int64_t> kept;
  std::vector<int> axes;
  for (int axis = 0; axis < value.rank(); ++axis) {
    const int target = axis + shape.rank() - value.rank();
    const std::int64_t size = value.shape()[axis];
    if (target < 0 || (size != 1 && size != shape[target])) {
      fail("cannot broadcast {} to {}.\n  Counted from the last axis, sizes must be equal or 1.",
           describe(value), to_string(shape));
    }
    if (size == shape[target]) {
      kept.push_back(size);
      axes.push_back(target);
    }
  }
  return graph::broadcast_in(reshape(value, kept), shape, std::move(axes));
}

Tensor transpose(const Operand& x, const std::vector<int>& order) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  std::vector<int> axes = order;
  if (axes.empty()) {
    if (value.rank() < 2) fail("transpose needs two axes to swap, but got {}.", describe(value));
    axes = graph::other_axes({}, value.rank());
    std::swap(axes[value.rank() - 1], axes[value.rank() - 2]);
  }
  std::vector<std::int64_t> dims;
  for (int& axis : axes) {
    axis = resolve_axis(axis, value.shape());
    dims.push_back(value.shape()[axis]);
  }
  if (std::ssize(axes) != value.rank() || !graph::other_axes(axes, value.rank()).empty()) {
    fail("the order given to transpose must name each axis of {} once.", describe(value));
  }
  return graph::emit(Op::transpose, {value.dtype(), dims}, {value}, {.axes = std::move(axes)});
}

Tensor slice(const Operand& x, int axis, std::int64_t begin, std::int64_t end) {
  const CallSite site(x.where);
  Tensor value = graph::tensor_of(x);
  axis = resolve_axis(axis, value.shape());
  if (begin < 0 || end <= begin || end > value.shape()[axis]) {
    fail("cannot slice {} up to {} from axis {} of {}.", begin, end, axis, describe(value));
  }
  if (end - begin == value.shape()[axis]) return value;
  return graph::emit(Op::slice, {value.dtype(), value.shape().with(axis, end - begin)}, {value},
                     {.axes = {axis}, .number = begin});
}

Tensor reverse(const Operand& x, int axis) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  return graph::emit(Op::reverse, graph::type_of(value), {value},
                     {.axes = {resolve_axis(axis, value.shape())}});
}

Tensor concatenate(const std::vector<Tensor>& parts, int axis, Location where) {
  const CallSite site(where);
  if (parts.empty()) fail("concatenate needs at least one tensor.");
  const Tensor& first = parts.front();
  axis = resolve_axis(axis, first.shape());
  std::int64_t size = 0;
  for (const Tensor& part : parts) {
    if (part.dtype() != first.dtype() || part.rank() != first.rank() ||
        part.shape().with(axis, 1) != first.shape().with(axis, 1)) {
      fail("cannot concatenate {} and {} on axis {}.\n  The dtypes and other axes must match.",
           describe(first), describe(part), axis);
    }
    size += part.shape()[axis];
  }
  if (parts.size() == 1) return first;
  return graph::emit(Op::concatenate, {first.dtype(), first.shape().with(axis, size)}, parts,
                     {.axes = {axis}});
}

Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  if (before < 0 || after < 0) fail("cannot pad by {} and {}.\n  Use slice to cut.", before, after);
  std::vector<Tensor> parts;
  if (before > 0) parts.push_back(full(value.shape().with(axis, before), 0, value.dtype()));
  parts.push_back(value);
  if (after > 0) parts.push_back(full(value.shape().with(axis, after), 0, value.dtype()));
  return concatenate(parts, axis);
}

Tensor graph::layout_gradient(const Backward& step) {
  const Tensor& g = step.upstream;
  const std::vector<int>& axes = step.node.attributes.axes;
  const Shape shape = step.operand(step.wanted).shape();
  switch (step.node.op) {
    case Op::broadcast: return sum(g, other_axes(axes, g.rank()));
    case Op::reshape: return reshape(g, shape);
    case Op::reverse: return reverse(g, axes[0]);
    case Op::transpose: {
      std::vector<int> inverse(axes.size());
      for (int axis = 0; axis < g.rank(); ++axis) inverse[axes[axis]] = axis;
      return transpose(g, inverse);
    }
    case Op::slice: {
      const std::int64_t before = step.node.attributes.number;
      return pad(g, axes[0], before, shape[axes[0]] - before - g.shape()[axes[0]]);
    }
    default: {
      std::int64_t begin = 0;
      for (int part = 0; part < step.wanted; ++part) begin += step.operand(part).shape()[axes[0]];
      return slice(g, axes[0], begin, begin + shape[axes[0]]);
    }
  }
}

std::vector<graph::Cut> graph::layout_cuts(const Graph& graph, const Node& node) {
  if (node.op == Op::reshape) {
    return reshape_cuts(graph[node.operands[0]].type.shape, node.type.shape);
  }
  const std::vector<int>& axes = node.attributes.axes;
  std::vector<Cut> cuts = elementwise_cuts(node);
  if (node.op == Op::transpose) {
    for (Cut& cut : cuts) cut.operands = {axes[cut.result]};
  } else if (node.op == Op::broadcast) {
    for (Cut& cut : cuts) cut.operands = {Cut::whole};
    for (int axis = 0; axis < std::ssize(axes); ++axis) cuts[axes[axis]].operands = {axis};
  } else {
    cuts.erase(cuts.begin() + axes[0]);
  }
  return cuts;
}

}  // namespace lockstep
