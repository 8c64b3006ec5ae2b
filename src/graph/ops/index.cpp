// Ops that choose elements by their positions.
//   gather(table, indices), its adjoint scatter_add(slices, indices), and top_k(x), which gives
//   positions on the last axis.
// The padding of an uneven batch may hold any index, so back ends clamp them.
#include "graph/check.hpp"
#include "graph/ops/rules.hpp"

namespace lockstep {

using graph::describe;
using graph::Op;

graph::GatherSizes::GatherSizes(const attr::Gather& gather, const Shape& table,
                                const Shape& indices)
    : length(table[gather.axis]) {
  for (int axis = 0; axis < table.rank(); ++axis) {
    if (axis == gather.axis) continue;
    (axis < gather.batch_axes ? batch : axis < gather.axis ? outer : inner) *= table[axis];
  }
  picks = indices.elements() / batch;
}

Tensor graph::take(const Tensor& table, const Tensor& indices, attr::Gather along) {
  const Shape& shape = table.shape();
  std::vector<std::int64_t> dims(shape.begin(), shape.begin() + along.axis);
  dims.insert(dims.end(), indices.shape().begin() + along.batch_axes, indices.shape().end());
  dims.insert(dims.end(), shape.begin() + along.axis + 1, shape.end());
  return emit(Op::gather, {table.dtype(), dims}, {table, indices}, along);
}

Tensor gather(const Operand& x, const Operand& indices, const GatherOptions& options) {
  const CallSite site(x.where);
  const Tensor table = graph::tensor_of(x);
  const Tensor given = graph::tensor_of(indices, i32);
  graph::require_dtype("gather's indices", given, {i32, u32, u8});
  const int axis = resolve_axis(options.axis, table.shape());
  const int shared = options.batch_dims;
  if (shared < 0 || shared > std::min(axis, given.rank()) ||
      !std::equal(given.shape().begin(), given.shape().begin() + shared, table.shape().begin())) {
    fail("cannot gather from axis {} of {} by {}, with batch_dims {}.", axis, describe(table),
         describe(given), shared,
         Hint("So many leading axes must be equal in both, and come before that axis."));
  }
  const std::int64_t length = table.shape()[axis];
  const Tensor positions = cast(given, i32);
  check(ErrorKind::out_of_range, (positions >= 0) & (positions < length),
        fmt::format("the index {{}} is out of range for axis {} of {}.", axis, describe(table)),
        given, Hint("Indices must be from 0 to {}.", length - 1));
  return graph::take(table, positions, {axis, shared});
}

TopK top_k(const Operand& x, std::int64_t k, int axis) {
  const CallSite site(x.where);
  const Tensor value = graph::tensor_of(x);
  graph::require_dtype("top_k", value, {f32, i32});
  axis = resolve_axis(axis, value.shape());
  if (k < 1 || k > value.shape()[axis]) {
    fail(ErrorKind::out_of_range, "cannot take the top {} from axis {} of {}.", k, axis,
         describe(value), Hint("Take from 1 to {}.", value.shape()[axis]));
  }
  const int last = value.rank() - 1;
  std::vector<int> swapped = graph::other_axes({}, value.rank());
  std::swap(swapped[axis], swapped[last]);
  const Tensor rows = transpose(value, swapped);
  const Tensor indices = graph::emit(Op::top_k, {i32, rows.shape().with(last, k)}, {rows});
  return {transpose(graph::take(rows, indices, {last, last}), swapped),
          transpose(indices, swapped)};
}

namespace graph {
namespace {

/// Each of the two is linear in its first operand, so they are one another's gradients.
template <Op adjoint>
Tensor adjoint_gradient(const Backward& step) {
  return emit(adjoint, type_of(step.operand(0)), {step.upstream, step.operand(1)},
              step.node.attributes);
}

/// An axis of the gathered slices, and the one that it comes from in the table and in the indices.
struct Correspondence {
  int slices;
  int table;
  int indices;
};

std::vector<Correspondence> correspondences(const Graph& graph, const Node& node,
                                            const Shape& slices) {
  constexpr int none = Sharding::replicated;
  const auto [axis, shared] = node.get<attr::Gather>();
  const int own = graph[node.operands[1]].type.shape.rank() - shared;
  std::vector<Correspondence> all;
  for (int i = 0; i < slices.rank(); ++i) {
    if (i < axis) {
      all.push_back({i, i, i < shared ? i : none});
    } else if (i < axis + own) {
      all.push_back({i, none, i - axis + shared});
    } else {
      all.push_back({i, i - own + 1, none});
    }
  }
  return all;
}

std::vector<Sharding> gather_shardings(const Graph& graph, const Node& node) {
  std::vector<Sharding> shardings;
  for (const auto [slices, table, indices] : correspondences(graph, node, node.type.shape)) {
    shardings.push_back({{table, indices}, slices});
  }
  return shardings;
}

std::vector<Sharding> scatter_shardings(const Graph& graph, const Node& node) {
  std::vector<Sharding> shardings;
  for (const auto [slices, table, indices] :
       correspondences(graph, node, graph[node.operands[0]].type.shape)) {
    shardings.push_back({{slices, indices}, table >= 0 ? table : Sharding::partial});
  }
  return shardings;
}

std::vector<Sharding> by_row(const Graph& graph, const Node& node) {
  std::vector<Sharding> shardings = along_any_axis(graph, node);
  shardings.pop_back();
  return shardings;
}

}  // namespace

Rules make_rules(IndexOp op) {
  switch (op) {
    case IndexOp::gather:
      return {.gradient = &adjoint_gradient<Op::scatter_add>, .shardings = gather_shardings};
    case IndexOp::scatter_add:
      return {.gradient = &adjoint_gradient<Op::gather>, .shardings = scatter_shardings};
    case IndexOp::top_k: return {.gradient = no_gradient, .shardings = by_row};
  }
  unreachable();
}

}  // namespace graph
}  // namespace lockstep
