// Ops that know of other replicas. The pass that splits the batch adds them, after all gradients
// have been taken, so they have neither gradients nor shardings.
#include "graph/ops/rules.hpp"

namespace lockstep::graph {

Tensor replica_id() {
  if (Trace::current().graph.replicas == 1) return tensor_of(0, i32);
  return emit(Op::replica_id, {i32, {}}, {});
}

Tensor local_shard(const Tensor& x) {
  if (Trace::current().graph.replicas == 1) return x;
  const std::int64_t rows = x.shape()[0] / Trace::current().graph.replicas;
  return emit(Op::local_shard, {x.dtype(), x.shape().with(0, rows)}, {x});
}

Tensor all_gather(const Tensor& x) {
  if (Trace::current().graph.replicas == 1) return x;
  const std::int64_t rows = x.shape()[0] * Trace::current().graph.replicas;
  return emit(Op::all_gather, {x.dtype(), x.shape().with(0, rows)}, {x});
}

Tensor all_reduce(const Tensor& x, Reduction reduction) {
  return emit(Op::all_reduce, type_of(x), {x}, attr::AllReduce{reduction});
}

Rules make_rules(CollectiveOp op) {
  switch (op) {
    case CollectiveOp::replica_id:
    case CollectiveOp::local_shard:
    case CollectiveOp::all_gather:
    case CollectiveOp::all_reduce: return {.gradient = no_gradient, .shardings = no_shardings};
  }
  unreachable();
}

}  // namespace lockstep::graph
