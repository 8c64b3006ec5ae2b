#include "graph/passes/simplify.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "graph/ops/rules.hpp"

namespace lockstep::graph {
namespace {

const std::vector<int>& broadcast_axes(const Node& node) {
  return node.get<attr::Broadcast>().axes;
}

/// The values at some positions.
std::vector<int> take(const std::vector<int>& values, std::vector<int> positions) {
  for (int& each : positions) each = values[each];
  return positions;
}

/// Builds a graph in which each node is rewritten, and merged with its equals, as it is added.
class Simplifier {
 public:
  explicit Simplifier(Graph& graph) : graph_(graph) {}

  Id add(Node node) {
    if (const auto simpler = rewrite(node)) return *simpler;
    const auto [entry, is_new] = known_.try_emplace(fingerprint(node), graph_.size());
    if (is_new) graph_.add(std::move(node));
    return entry->second;
  }

 private:
  /// Adds a node that stands in for part of `original`.
  Id derive(const Node& original, Op op, Type type, std::vector<Id> operands,
            Attributes attributes = {}) {
    return add({op, std::move(type), std::move(operands), std::move(attributes), original.origin});
  }

  [[nodiscard]] bool is_filled_with(Id id, double value) const {
    const Node& node = graph_[id];
    if (node.op == Op::broadcast) return is_filled_with(node.operands[0], value);
    return node.op == Op::constant && node.type.shape.elements() == 1 &&
           node.get<attr::Constant>().value.at(0) == value;
  }

  std::optional<Id> rewrite(Node& node) {
    switch (family_of(node.op)) {
      case Family::elementwise: return rewrite_elementwise(node);
      case Family::layout: return rewrite_layout(node);
      // These two change how a sum is rounded, and what they match depends on the replica count.
      case Family::matmul:
        if (!graph_.is_exact()) absorb_transposes(node);
        return std::nullopt;
      case Family::reduce:
        return node.op == Op::reduce_sum && !graph_.is_exact() ? factor_sum(node) : std::nullopt;
      case Family::source:
      case Family::conv:
      case Family::pool:
      case Family::index:
      case Family::collective: return std::nullopt;
    }
    unreachable();
  }

  std::optional<Id> rewrite_elementwise(const Node& node) {
    const Id a = node.operands.front();
    const Id b = node.operands.back();
    if (node.op == Op::stop_gradient) return a;
    if (node.op == Op::negate && graph_[a].op == Op::negate) return graph_[a].operands[0];
    if ((node.op == Op::add || node.op == Op::subtract) && is_filled_with(b, 0)) return a;
    if ((node.op == Op::multiply || node.op == Op::divide) && is_filled_with(b, 1)) return a;
    if (node.op == Op::add && is_filled_with(a, 0)) return b;
    if (node.op == Op::multiply && is_filled_with(a, 1)) return b;
    if (const auto joined = node.op == Op::add ? join_padded(node) : std::nullopt) return joined;
    return compute_before_broadcast(node);
  }

  /// f(broadcast(a), broadcast(b)) becomes broadcast(f(a, b)), where a and b line up or are
  /// scalars.
  std::optional<Id> compute_before_broadcast(const Node& node) {
    const Node* widest = nullptr;
    for (const Id id : node.operands) {
      const Node& operand = graph_[id];
      if (operand.op != Op::broadcast) return std::nullopt;
      if (widest == nullptr || broadcast_axes(*widest).empty()) widest = &operand;
      const auto& axes = broadcast_axes(operand);
      if (!axes.empty() && axes != broadcast_axes(*widest)) return std::nullopt;
    }
    Node small = node;
    small.type.shape = graph_[widest->operands[0]].type.shape;
    for (Id& operand : small.operands) {
      operand = graph_[operand].operands[0];
      if (graph_[operand].type.shape != small.type.shape) {
        operand = derive(node, Op::broadcast, {graph_[operand].type.dtype, small.type.shape},
                         {operand}, attr::Broadcast{});
      }
    }
    return derive(node, Op::broadcast, node.type, {add(std::move(small))}, widest->attributes);
  }

  std::optional<Id> rewrite_layout(const Node& node) {
    const Id id = node.operands[0];
    const Node& operand = graph_[id];
    const bool of_scalar = operand.op == Op::broadcast && broadcast_axes(operand).empty();
    if (of_scalar && node.op != Op::concatenate) {
      return derive(node, Op::broadcast, node.type, operand.operands, attr::Broadcast{});
    }
    const auto in_one_step = [&](Attributes attributes) {
      return derive(node, node.op, node.type, operand.operands, std::move(attributes));
    };
    switch (static_cast<LayoutOp>(node.op)) {
      case LayoutOp::broadcast:
        if (operand.type == node.type) return id;
        if (operand.op != node.op) return std::nullopt;
        return in_one_step(attr::Broadcast{take(broadcast_axes(node), broadcast_axes(operand))});
      case LayoutOp::reshape:
        if (operand.type == node.type) return id;
        if (operand.op != node.op) return std::nullopt;
        return in_one_step({});
      case LayoutOp::transpose: {
        const std::vector<int>& order = node.get<attr::Transpose>().order;
        if (std::ranges::is_sorted(order)) return id;
        if (operand.op != node.op) return std::nullopt;
        return in_one_step(attr::Transpose{take(operand.get<attr::Transpose>().order, order)});
      }
      case LayoutOp::slice:
      case LayoutOp::reverse:
      case LayoutOp::concatenate: return std::nullopt;
    }
    unreachable();
  }

  /// A product reads an operand with its last two axes swapped. What is left of the transpose, if
  /// anything, then moves whole rows, and is often needed by the gradient anyway.
  void absorb_transposes(Node& node) {
    const int last = node.type.shape.rank() - 1;
    auto& transposed = std::get<attr::Matmul>(node.attributes).transposed;
    for (const int side : {0, 1}) {
      Node operand = graph_[node.operands[side]];
      if (transposed[side] || operand.op != Op::transpose) continue;
      std::vector<int>& order = std::get<attr::Transpose>(operand.attributes).order;
      if (order[last - 1] != last) continue;
      std::swap(order[last - 1], order[last]);
      const Shape shape = operand.type.shape;
      operand.type.shape = shape.with(-2, shape[-1]).with(-1, shape[-2]);
      node.operands[side] = add(std::move(operand));
      transposed[side] = true;
    }
  }

  /// The gradients of slices are padded with zeros and added up. Where no two of them overlap, as
  /// with attention's queries, keys and values, that is one concatenation.
  std::optional<Id> join_padded(const Node& sum) {
    const Node& a = graph_[sum.operands[0]];
    const Node& b = graph_[sum.operands[1]];
    if (a.op != Op::concatenate || b.op != Op::concatenate) return std::nullopt;
    const int axis = a.get<attr::Axis>().axis;
    if (b.get<attr::Axis>().axis != axis) return std::nullopt;
    std::multimap<std::int64_t, Id> by_start;
    for (const Node* side : {&a, &b}) {
      std::int64_t start = 0;
      for (const Id part : side->operands) {
        if (!is_filled_with(part, 0)) by_start.emplace(start, part);
        start += graph_[part].type.shape[axis];
      }
    }
    std::vector<Id> parts;
    std::int64_t end = 0;
    const auto pad_to = [&](std::int64_t start) {
      if (start == end) return;
      const Type zero{sum.type.dtype, {}};
      const Id scalar = derive(sum, Op::constant, zero, {}, attr::Constant{Array(zero.dtype, {})});
      parts.push_back(derive(sum, Op::broadcast,
                             {zero.dtype, sum.type.shape.with(axis, start - end)}, {scalar},
                             attr::Broadcast{}));
    };
    for (const auto& [start, part] : by_start) {
      if (start < end) return std::nullopt;
      pad_to(start);
      parts.push_back(part);
      end = start + graph_[part].type.shape[axis];
    }
    pad_to(sum.type.shape[axis]);
    if (parts.size() == 1) return parts[0];
    return derive(sum, Op::concatenate, sum.type, parts, a.attributes);
  }

  /// Moves a sign, or a factor that is constant along the summed axes, out of a sum. It saves one
  /// of the three sums in a normalisation's gradient, which becomes a repeat of another.
  std::optional<Id> factor_sum(const Node& node) {
    const Node& term = graph_[node.operands[0]];
    const auto sum_of = [&](Id id) {
      return derive(node, Op::reduce_sum, node.type, {id}, node.attributes);
    };
    if (term.op == Op::negate)
      return derive(node, Op::negate, node.type, {sum_of(term.operands[0])});
    if (term.op != Op::multiply) return std::nullopt;
    const std::vector<int> kept = other_axes(node.get<attr::Reduce>().axes, term.type.shape.rank());
    for (const int side : {0, 1}) {
      const Node& factor = graph_[term.operands[side]];
      if (factor.op == Op::broadcast && broadcast_axes(factor) == kept) {
        return derive(node, Op::multiply, node.type,
                      {sum_of(term.operands[1 - side]), factor.operands[0]});
      }
    }
    return std::nullopt;
  }

  Graph& graph_;
  std::unordered_map<std::string, Id> known_;
};

Node with_operands_renumbered(Node node, const std::vector<Id>& new_ids) {
  for (Id& operand : node.operands) operand = new_ids[operand];
  return node;
}

}  // namespace

std::vector<bool> find_live_nodes(const Graph& graph, const std::vector<Id>& results) {
  std::vector<bool> live(graph.size(), false);
  for (const Id id : results) live[id] = true;
  for (Id id = graph.size() - 1; id >= 0; --id) {
    if (!live[id]) continue;
    for (const Id operand : graph[id].operands) live[operand] = true;
  }
  return live;
}

Graph remove_dead_nodes(const Graph& graph) {
  Graph result = without_nodes(graph);
  std::erase_if(result.updates, [&](const Graph::Update& update) {
    const Node& value = graph[update.value];
    return value.op == Op::parameter && value.get<attr::Parameter>().index == update.parameter;
  });
  const std::vector<bool> live = find_live_nodes(graph, results_of(result));
  std::vector<Id> new_ids(graph.size(), -1);
  for (Id id = 0; id < graph.size(); ++id) {
    if (live[id]) new_ids[id] = result.add(with_operands_renumbered(graph[id], new_ids));
  }
  renumber_results(result, new_ids);
  return result;
}

Graph simplify(const Graph& graph) {
  Graph result = without_nodes(graph);
  Simplifier simplifier(result);
  std::vector<Id> new_ids(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    new_ids[id] = simplifier.add(with_operands_renumbered(graph[id], new_ids));
  }
  renumber_results(result, new_ids);
  return remove_dead_nodes(result);
}

}  // namespace lockstep::graph
