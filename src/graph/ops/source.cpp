// Ops without operands.
#include <cmath>

#include "graph/ops/rules.hpp"

namespace lockstep {

using graph::Op;

Tensor constant(const Array& value, Location where) {
  const CallSite site(where);
  const Array stored = value.dtype() == i64 ? value.cast(i32) : value;
  return graph::emit(Op::constant, type_of(stored), {}, graph::attr::Constant{stored});
}

Tensor full(const Shape& shape, double value, DType dtype, Location where) {
  const CallSite site(where);
  require_user_dtype("a tensor", dtype);
  if (dtype == f32) return broadcast_to(constant(Array::scalar(static_cast<float>(value))), shape);
  if (value != std::trunc(value) || std::abs(value) > 0x1p62) {
    fail(ErrorKind::wrong_type, "the number {} does not fit in {}.", value, to_string(dtype),
         Hint("Convert the tensor with {}.", in_language("ls::cast", "ops.cast")));
  }
  return broadcast_to(constant(Array::scalar(static_cast<std::int64_t>(value)).cast(dtype)), shape);
}

Tensor iota(const Shape& shape, int axis, Location where) {
  const CallSite site(where);
  return graph::emit(Op::iota, {i32, shape}, {}, graph::attr::Axis{resolve_axis(axis, shape)});
}

Tensor graph::positions(const Shape& shape) {
  if (shape.elements() >= INT32_MAX) {
    fail("the shape {} has too many elements to number in 32 bits.", to_string(shape));
  }
  if (shape.rank() == 0) return full({}, 0, i32);
  // The first axis keeps an iota of its own, which a replica can start at its first row.
  const Shape rows{shape[0], shape.row().elements()};
  Tensor starts = broadcast_in(iota({rows[0]}) * rows[1], shape, {0});
  if (shape.rank() == 1) return starts;
  return starts + reshape(iota({rows[1]}), shape.row());
}

graph::Rules graph::make_rules(SourceOp op) {
  switch (op) {
    case SourceOp::parameter:
    case SourceOp::constant: return {.gradient = no_gradient, .shardings = no_shardings};
    case SourceOp::iota: return {.gradient = no_gradient, .shardings = along_any_axis};
  }
  unreachable();
}

}  // namespace lockstep
