// Public ops that are written in other ops, and so need no rules or kernels of their own.
#include <limits>

#include "graph/ops/rules.hpp"
#include "lockstep/composite.hpp"

namespace lockstep {
namespace {

/// `x` moved so that its largest value along `axis` is 0, which keeps `exp` from overflowing.
Tensor below_zero(const Tensor& x, int axis) { return x - stop_gradient(max(x, axis, keep_dims)); }

void mark_along(const std::string& name, const Tensor& x, const Tensor& result, int axis) {
  mark_composite(name, {x}, {result}, {{"axis", resolve_axis(axis, x.shape())}});
}

}  // namespace

Tensor clip(const Operand& x, const Operand& low, const Operand& high) {
  const CallSite site(x.where);
  return minimum(maximum(x, low), high);
}

Tensor square(const Operand& x) { return x * x; }

Tensor relu(const Operand& x) {
  const CallSite site(x.where);
  return maximum(graph::floats_of("relu", x), 0);
}

Tensor swish(const Operand& x) {
  const CallSite site(x.where);
  const Tensor value = graph::floats_of("swish", x);
  return value * sigmoid(value);
}

Tensor is_finite(const Operand& x) {
  const CallSite site(x.where);
  return abs(graph::floats_of("is_finite", x)) <= std::numeric_limits<float>::max();
}

Tensor operator!(const Operand& x) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x, boolean);
  graph::require_dtype("!x", value, {boolean});
  return value ^ 1;
}

Tensor strided_slice(const Operand& x, int axis, std::int64_t begin, std::int64_t end,
                     std::int64_t step) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  axis = resolve_axis(axis, value.shape());
  const std::int64_t length = value.shape()[axis];
  if (step == 0 || begin < 0 || begin >= length ||
      (step > 0 ? end <= begin || end > length : end >= begin || end < -1)) {
    fail(ErrorKind::out_of_range, "cannot slice {} up to {} in steps of {} from axis {} of {}.",
         begin, end, step, axis, graph::describe(value));
  }
  if (step == 1) return slice(value, axis, begin, end);
  const std::int64_t count = (end - begin - (step > 0 ? 1 : -1)) / step + 1;
  return graph::take(value, iota({count}) * (count > 1 ? step : 0) + begin, {axis, 0});
}

/// Each round doubles the reach of every sum, so rounding errors grow with the logarithm alone.
Tensor cumsum(const Operand& x, int axis) {
  const CallSite site(x.where);
  Tensor sums = graph::tensor_of(x);
  graph::require_dtype("cumsum", sums, {f32, i32});
  const std::int64_t length = sums.shape()[axis];
  for (std::int64_t reach = 1; reach < length; reach *= 2) {
    sums = sums + pad(slice(sums, axis, 0, length - reach), axis, reach, 0);
  }
  return sums;
}

Tensor argmax(const Operand& x, int axis) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  graph::require_dtype("argmax", value, {f32, i32});
  const std::int64_t last = value.shape()[axis] - 1;
  return min(select(value == max(value, axis, keep_dims), iota(value.shape(), axis), last), axis);
}

Tensor softmax(const Operand& x, int axis) {
  const CallSite site(x.where);
  const Tensor logits = graph::floats_of("softmax", x);
  const Tensor weights = exp(below_zero(logits, axis));
  Tensor result = weights / sum(weights, axis, keep_dims);
  mark_along("lockstep.softmax", logits, result, axis);
  return result;
}

Tensor log_softmax(const Operand& x, int axis) {
  const CallSite site(x.where);
  const Tensor logits = graph::floats_of("log_softmax", x);
  const Tensor shifted = below_zero(logits, axis);
  Tensor result = shifted - log(sum(exp(shifted), axis, keep_dims));
  mark_along("lockstep.log_softmax", logits, result, axis);
  return result;
}

Tensor one_hot(const Operand& labels, std::int64_t classes) {
  const CallSite site(labels.where);
  const Tensor value = graph::tensor_of(labels, i32);
  graph::require_dtype("one_hot", value, {i32, u32, u8});
  std::vector<std::int64_t> dims = value.shape().dims();
  dims.push_back(classes);
  const Tensor repeated =
      graph::broadcast_in(cast(value, i32), dims, graph::other_axes({}, value.rank()));
  return cast(repeated == iota(dims, -1), f32);
}

void check(const Operand& condition, const std::string& message, const Tensor& value) {
  const CallSite site(condition.where);
  const Tensor holds = graph::tensor_of(condition, boolean);
  graph::require_dtype("check", holds, {boolean});
  graph::Trace& trace = graph::Trace::current();
  const Tensor positions = graph::positions(holds.shape());
  const Tensor first = min(select(holds, graph::Check::passed, positions));
  graph::Id shown = -1;
  if (value.defined()) {
    const Tensor number =
        broadcast_to(cast(value, is_float(value.dtype()) ? f32 : i32), holds.shape());
    const Tensor found = sum(select(positions == first, number, 0));
    shown = trace.id_of(value.dtype() == u32 ? cast(found, u32) : found);
  }
  trace.checks.push_back({trace.id_of(first), shown, holds.shape(), message, CallSite::current()});
}

void print(const std::string& label, const Operand& value) {
  const CallSite site(value.where);
  graph::Trace& trace = graph::Trace::current();
  trace.shown.push_back({graph::Output::Kind::print, label, trace.id_of(graph::tensor_of(value))});
}

}  // namespace lockstep
