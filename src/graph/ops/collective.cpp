// Ops that know of other replicas. The pass that splits the batch adds them, after all gradients
// have been taken, so they have no rules.
//   all_reduce: `number` is the Op of the reduction. Every replica gets the same bits.
#include "graph/ops/rules.hpp"

namespace lockstep::graph {

Tensor replica_id() { return emit(Op::replica_id, {i32, {}}, {}); }

Tensor own_rows(const Tensor& x) {
  const std::int64_t rows = x.shape()[0] / Trace::current().graph.replicas;
  return emit(Op::own_rows, {x.dtype(), x.shape().with(0, rows)}, {x});
}

Tensor all_gather(const Tensor& x) {
  const std::int64_t rows = x.shape()[0] * Trace::current().graph.replicas;
  return emit(Op::all_gather, {x.dtype(), x.shape().with(0, rows)}, {x});
}

Tensor all_reduce(const Tensor& x, Op reduction) {
  return emit(Op::all_reduce, type_of(x), {x}, {.number = static_cast<std::int64_t>(reduction)});
}

}  // namespace lockstep::graph
