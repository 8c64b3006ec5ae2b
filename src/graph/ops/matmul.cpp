// The matrix product. Both operands have the result's rank, and any leading axes are equal.
#include <algorithm>

#include "graph/ops/rules.hpp"

namespace lockstep {

Tensor matmul(const Operand& a, const Operand& b) {
  const CallSite site(a.where);
  const Tensor left = graph::tensor_of(a);
  const Tensor right = graph::tensor_of(b);
  graph::require_dtype("matmul", left, {f32});
  graph::require_dtype("matmul", right, {f32});
  const bool shared_right = right.rank() == 2;
  if (left.rank() < 2 || right.rank() < 2 || left.shape()[-1] != right.shape()[-2] ||
      !(shared_right || std::equal(left.shape().begin(), left.shape().end() - 2,
                                   right.shape().begin(), right.shape().end() - 2))) {
    fail("the shapes in matmul do not match: {} and {}.", graph::describe(left),
         graph::describe(right), Hint("It takes [..., m, k] with [k, n] or with [..., k, n]."));
  }
  const Tensor rows = shared_right ? reshape(left, {-1, left.shape()[-1]}) : left;
  const std::int64_t columns = right.shape()[-1];
  const Tensor product = graph::emit(graph::Op::matmul, {f32, rows.shape().with(-1, columns)},
                                     {rows, right}, graph::attr::Matmul{});
  return reshape(product, left.shape().with(-1, columns));
}

namespace graph {
namespace {

Tensor matmul_gradient(const Backward& step) {
  if (step.wanted == 0) return matmul(step.upstream, transpose(step.operand(1)));
  return matmul(transpose(step.operand(0)), step.upstream);
}

std::vector<Sharding> matmul_shardings(const Graph& /*graph*/, const Node& node) {
  const int rows = node.type.shape.rank() - 2;
  const int columns = rows + 1;
  const auto stored = [&](int side, int axis) {
    return node.get<attr::Matmul>().transposed[side] ? rows + columns - axis : axis;
  };
  std::vector<Sharding> shardings = {{{stored(0, rows), Sharding::replicated}, rows},
                                     {{Sharding::replicated, stored(1, columns)}, columns},
                                     {{stored(0, columns), stored(1, rows)}, Sharding::partial}};
  for (int axis = 0; axis < rows; ++axis) shardings.push_back({{axis, axis}, axis});
  return shardings;
}

}  // namespace

Rules make_rules(MatmulOp op) {
  switch (op) {
    case MatmulOp::matmul: return {.gradient = matmul_gradient, .shardings = matmul_shardings};
  }
  unreachable();
}

}  // namespace graph
}  // namespace lockstep
