// The table of every op's record, and the rules that several families use.
#include "graph/ops/rules.hpp"

namespace lockstep::graph {
namespace {

template <class FamilyOp>
Rules record(Family family, FamilyOp op, std::string_view name) {
  Rules rules = make_rules(op);
  rules.name = name;
  rules.family = family;
  return rules;
}

#define LOCKSTEP_SOURCE(name) record(Family::source, SourceOp::name, #name),
#define LOCKSTEP_OP(name, ...) record(Family::elementwise, ElementwiseOp::name, #name),
#define LOCKSTEP_LAYOUT(name) record(Family::layout, LayoutOp::name, #name),
#define LOCKSTEP_REDUCE(name) record(Family::reduce, ReduceOp::name, #name),
#define LOCKSTEP_MATMUL(name) record(Family::matmul, MatmulOp::name, #name),
#define LOCKSTEP_CONV(name) record(Family::conv, ConvOp::name, #name),
#define LOCKSTEP_POOL(name) record(Family::pool, PoolOp::name, #name),
#define LOCKSTEP_INDEX(name) record(Family::index, IndexOp::name, #name),
#define LOCKSTEP_COLLECTIVE(name) record(Family::collective, CollectiveOp::name, #name),

/// In the order of `Op`.
const auto& table() {
  // clang-format off
  static const std::array records = {
      LOCKSTEP_SOURCE_OPS(LOCKSTEP_SOURCE)
#include "graph/ops/elementwise.def"
      LOCKSTEP_LAYOUT_OPS(LOCKSTEP_LAYOUT)
      LOCKSTEP_REDUCE_OPS(LOCKSTEP_REDUCE)
      LOCKSTEP_MATMUL_OPS(LOCKSTEP_MATMUL)
      LOCKSTEP_CONV_OPS(LOCKSTEP_CONV)
      LOCKSTEP_POOL_OPS(LOCKSTEP_POOL)
      LOCKSTEP_INDEX_OPS(LOCKSTEP_INDEX)
      LOCKSTEP_COLLECTIVE_OPS(LOCKSTEP_COLLECTIVE)
  };
  // clang-format on
  static_assert(std::tuple_size_v<decltype(records)> == static_cast<int>(Op::all_reduce) + 1,
                "a family is missing from the table");
  return records;
}

}  // namespace

const Rules& rules_of(Op op) { return table().at(static_cast<std::size_t>(op)); }

std::vector<Op> all_ops() {
  std::vector<Op> ops(table().size());
  for (std::size_t i = 0; i < ops.size(); ++i) ops[i] = static_cast<Op>(i);
  return ops;
}

std::string_view name_of(Op op) { return rules_of(op).name; }

Family family_of(Op op) { return rules_of(op).family; }

int cost_of(Op op) { return rules_of(op).cost; }

Tensor no_gradient(const Backward& step) { fail("{} has no gradient.", name_of(step.node.op)); }

std::vector<Sharding> no_shardings(const Graph& /*graph*/, const Node& /*node*/) { return {}; }

std::vector<Sharding> along_any_axis(const Graph& /*graph*/, const Node& node) {
  std::vector<Sharding> shardings(node.type.shape.rank());
  for (int axis = 0; axis < std::ssize(shardings); ++axis) {
    shardings[axis] = {std::vector(node.operands.size(), axis), axis};
  }
  return shardings;
}

}  // namespace lockstep::graph
