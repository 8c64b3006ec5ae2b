#include "backend/cpu/long_rows.hpp"

#include "backend/cpu/loop/tiling.hpp"
#include "graph/ops/rules.hpp"

namespace lockstep::backend::cpu {
namespace {

/// The small step is on at most this share of the large one's elements.
constexpr std::int64_t least_saving = 16;

Shape only(const Shape& shape, const std::vector<int>& axes) {
  std::vector<std::int64_t> dims;
  dims.reserve(axes.size());
  for (const int axis : axes) dims.push_back(shape[axis]);
  return dims;
}

/// The axes of the value between the two steps, given those of the small value; or none.
std::vector<int> axes_between(const Shape& large, std::vector<int> axes, bool any_length = false) {
  const int last = large.rank() - 1;
  if (last < 2 || axes.empty() || axes.back() != last - 1 ||
      (!any_length && large[-1] * large[-2] > 4 * tile_lanes)) {
    return {};
  }
  axes.push_back(last);
  if (only(large, axes).elements() * least_saving > large.elements()) return {};
  return axes;
}

class Rewriter {
 public:
  explicit Rewriter(Graph& graph) : graph_(graph) {}

  Id add(const Node& node) {
    origin_ = node.origin;
    if (node.op == Op::broadcast) {
      const std::vector<int> axes = axes_between(node.type.shape, node.get<attr::Broadcast>().axes);
      if (!axes.empty()) return broadcast(node, axes);
    } else if (graph::family_of(node.op) == graph::Family::reduce) {
      const Shape& large = graph_[node.operands[0]].type.shape;
      // In exact mode the steps must not depend on the size of a kept axis, which may be the batch.
      const std::vector<int> axes = axes_between(
          large, graph::other_axes(node.get<attr::Reduce>().axes, large.rank()), graph_.is_exact());
      if (!axes.empty()) return reduce(node, only(large, axes));
    }
    return graph_.add(node);
  }

 private:
  Id emit(Op op, const Type& type, std::vector<Id> operands, graph::Attributes attributes = {}) {
    return graph_.add({op, type, std::move(operands), std::move(attributes), origin_});
  }

  Id broadcast(const Node& node, const std::vector<int>& axes) {
    const Type between{node.type.dtype, only(node.type.shape, axes)};
    const Id spread = emit(Op::broadcast, between, node.operands,
                           attr::Broadcast{graph::other_axes({}, between.shape.rank() - 1)});
    // A copy is no view, so the large broadcast reads it from memory.
    return emit(Op::broadcast, node.type, {emit(Op::convert, between, {spread})},
                attr::Broadcast{axes});
  }

  Id reduce(const Node& node, const Shape& between) {
    std::vector<int> first_axes = node.get<attr::Reduce>().axes;
    first_axes.pop_back();
    const auto in_two_steps = [&](Op first, Op second) {
      const Id columns =
          emit(first, {node.type.dtype, between}, node.operands, attr::Reduce{first_axes});
      return emit(second, node.type, {columns}, attr::Reduce{{between.rank() - 1}});
    };
    if (node.op != Op::reduce_deviation) return in_two_steps(node.op, node.op);
    // The deviation within the columns, and that of their means.
    const Id within = in_two_steps(Op::reduce_deviation, Op::reduce_sum);
    const Id of_sums = in_two_steps(Op::reduce_sum, Op::reduce_deviation);
    const std::int64_t terms = graph_[node.operands[0]].type.shape.elements() / between.elements();
    const Id count =
        emit(Op::constant, {f32, {}}, {}, attr::Constant{Array::scalar(static_cast<float>(terms))});
    const Id of_means = emit(Op::divide, node.type,
                             {of_sums, emit(Op::broadcast, node.type, {count}, attr::Broadcast{})});
    return emit(Op::add, node.type, {within, of_means});
  }

  Graph& graph_;
  graph::Origin origin_;
};

}  // namespace

Graph with_long_rows(const Graph& graph) {
  Graph result = graph::without_nodes(graph);
  Rewriter rewriter(result);
  std::vector<Id> new_ids(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    for (Id& operand : node.operands) operand = new_ids[operand];
    new_ids[id] = rewriter.add(node);
  }
  graph::renumber_results(result, new_ids);
  return result;
}

}  // namespace lockstep::backend::cpu
