// Ops that move elements without changing them. Their rules are in layout_rules.cpp.
#include <algorithm>

#include "graph/ops/rules.hpp"

namespace lockstep {

using graph::describe;
using graph::Op;
namespace attr = graph::attr;

std::vector<int> graph::other_axes(const std::vector<int>& axes, int rank) {
  std::vector<int> others;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

Tensor graph::broadcast_in(const Tensor& x, const Shape& shape, std::vector<int> axes) {
  if (x.shape() == shape) return x;
  return emit(Op::broadcast, {x.dtype(), shape}, {x}, attr::Broadcast{std::move(axes)});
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
    fail("cannot reshape {} to {}.", describe(value), to_string(shape),
         Hint("The sizes must multiply to {}; one of them may be -1.", value.shape().elements()));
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
      fail("cannot broadcast {} to {}.", describe(value), to_string(shape),
           Hint("Counted from the last axis, sizes must be equal or 1."));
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
  return graph::emit(Op::transpose, {value.dtype(), dims}, {value},
                     attr::Transpose{std::move(axes)});
}

Tensor slice(const Operand& x, int axis, std::int64_t begin, std::int64_t end) {
  const CallSite site(x.where);
  Tensor value = graph::tensor_of(x);
  axis = resolve_axis(axis, value.shape());
  if (begin < 0 || end <= begin || end > value.shape()[axis]) {
    fail(ErrorKind::out_of_range, "cannot slice {} up to {} from axis {} of {}.", begin, end, axis,
         describe(value));
  }
  if (end - begin == value.shape()[axis]) return value;
  return graph::emit(Op::slice, {value.dtype(), value.shape().with(axis, end - begin)}, {value},
                     attr::Slice{axis, begin});
}

Tensor reverse(const Operand& x, int axis) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  return graph::emit(Op::reverse, graph::type_of(value), {value},
                     attr::Axis{resolve_axis(axis, value.shape())});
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
      fail("cannot concatenate {} and {} on axis {}.", describe(first), describe(part), axis,
           Hint("The dtypes and other axes must match."));
    }
    size += part.shape()[axis];
  }
  if (parts.size() == 1) return first;
  return graph::emit(Op::concatenate, {first.dtype(), first.shape().with(axis, size)}, parts,
                     attr::Axis{axis});
}

Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  if (before < 0 || after < 0)
    fail("cannot pad by {} and {}.", before, after, Hint("Use slice to cut."));
  std::vector<Tensor> parts;
  if (before > 0) parts.push_back(full(value.shape().with(axis, before), 0, value.dtype()));
  parts.push_back(value);
  if (after > 0) parts.push_back(full(value.shape().with(axis, after), 0, value.dtype()));
  return concatenate(parts, axis);
}

}  // namespace lockstep
