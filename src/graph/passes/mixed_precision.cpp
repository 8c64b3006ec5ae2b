#include "graph/passes/mixed_precision.hpp"

#include <algorithm>
#include <bit>

#include "graph/ops/rules.hpp"

namespace lockstep::graph {
namespace {

constexpr int no_axis = -1;

bool is_product(Op op) { return op == Op::matmul || family_of(op) == Family::conv; }

/// A maximum of rounded values is the rounded maximum, so these lose nothing more by reading bf16.
bool is_max_pool(Op op) { return op == Op::max_pool || op == Op::max_pool_grad; }

bool only_moves_elements(Op op) { return family_of(op) == Family::layout && op != Op::broadcast; }

bool is_exact_constant(const Graph& graph, const Node& node) {
  if (node.op == Op::broadcast) return is_exact_constant(graph, graph[node.operands[0]]);
  if (node.op != Op::constant || node.type.dtype != f32) return false;
  return std::ranges::all_of(node.get<attr::Constant>().value.values(), [](float value) {
    return (std::bit_cast<std::uint32_t>(value) & 0xFFFF) == 0;
  });
}

/// The gradient of an extreme finds the winner by comparing the result with an operand. Rounding
/// the result alone would spoil that, except against a bound that bf16 holds, such as a ReLU's 0.
bool must_equal_an_operand(const Graph& graph, const Node& node) {
  if (node.op == Op::reduce_max || node.op == Op::reduce_min) return true;
  return (node.op == Op::maximum || node.op == Op::minimum) &&
         !is_exact_constant(graph, graph[node.operands[1]]);
}

/// The axis of a node that runs over the batch, given its operands'.
int batch_axis_of(const Graph& graph, const Node& node, const std::vector<int>& axes) {
  if (graph.is_input(node)) return node.type.shape.rank() > 0 ? 0 : no_axis;
  const Rules& rules = rules_of(node.op);
  for (const Sharding& sharding : rules.shardings.call(graph, node)) {
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const int axis = axes[node.operands[i]];
      if (axis != no_axis && axis == sharding.operands[i])
        return std::max(sharding.result, no_axis);
    }
  }
  return rules.reshards ? axes[node.operands[0]] : no_axis;
}

std::vector<bool> find_activations(const Graph& graph) {
  std::vector<int> batch_axes(graph.size(), no_axis);
  std::vector<bool> activations(graph.size(), false);
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    batch_axes[id] = batch_axis_of(graph, node, batch_axes);
    activations[id] = batch_axes[id] != no_axis && node.type.dtype == f32 &&
                      (is_product(node.op) || std::ranges::any_of(node.operands, [&](Id each) {
                         return activations[each];
                       }));
  }
  return activations;
}

/// Marks what reaches a maximum along an axis through elementwise ops alone, as a softmax's input
/// does.
std::vector<bool> find_scores(const Graph& graph) {
  std::vector<bool> scores(graph.size(), false);
  for (Id id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    if (node.op == Op::reduce_max || (scores[id] && family_of(node.op) == Family::elementwise)) {
      for (const Id operand : node.operands) scores[operand] = true;
    }
  }
  return scores;
}

/// Chooses the values that are rounded where they are made, for all their users.
class Chooser {
 public:
  explicit Chooser(const Graph& graph)
      : graph_(graph), activations_(find_activations(graph)), chosen_(graph.size(), false) {}

  std::vector<bool> run() && {
    const std::vector<int> uses = count_uses(graph_);
    const std::vector<bool> scores = find_scores(graph_);
    for (Id id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (is_product(node.op) || is_max_pool(node.op)) {
        // Attention's scores go into an exponential, which makes their absolute error a relative
        // one.
        if (node.op != Op::matmul || !scores[id]) choose(id);
        for (const Id operand : node.operands) choose(operand);
      } else if (node.origin.backward && family_of(node.op) == Family::elementwise) {
        // A gradient with several users is kept in memory, as it is across a normalisation's sums.
        if (uses[id] > 1) choose(id);
      } else if (node.op == Op::reshape && is_large_activation(id)) {
        // A dense layer on a sequence is a product of two matrices between two reshapes.
        const Id operand = node.operands[0];
        if (graph_[operand].op == Op::matmul && uses[operand] == 1) chosen_[operand] = true;
      }
    }
    for (Id id = 0; id < graph_.size(); ++id) {
      if (chosen_[id]) spare_product_under_bias(graph_[id], uses);
    }
    return std::move(chosen_);
  }

 private:
  [[nodiscard]] bool is_large_activation(Id id) const {
    return activations_[id] && graph_[id].type.shape.rank() >= 3;
  }

  /// A dense layer whose result is rounded, such as attention's projections, is not also rounded
  /// before its bias.
  void spare_product_under_bias(const Node& sum, const std::vector<int>& uses) {
    if (sum.op != Op::add || activations_[sum.operands[1]]) return;
    const Id reshaped = sum.operands[0];
    if (graph_[reshaped].op != Op::reshape || uses[reshaped] > 1) return;
    const Id product = graph_[reshaped].operands[0];
    if (graph_[product].op == Op::matmul && uses[product] == 1) chosen_[product] = false;
  }

  void choose(Id id) {
    if (only_moves_elements(graph_[id].op)) {
      if (passed_[id]) return;
      passed_[id] = true;
      for (const Id operand : graph_[id].operands) choose(operand);
    } else if (is_large_activation(id) && !must_equal_an_operand(graph_, graph_[id])) {
      chosen_[id] = true;
    }
  }

  const Graph& graph_;
  std::vector<bool> activations_;
  std::vector<bool> chosen_;
  std::vector<bool> passed_ = std::vector<bool>(graph_.size(), false);
};

}  // namespace

Graph mix_precision(const Graph& graph) {
  const std::vector<bool> chosen = Chooser(graph).run();
  Graph result = without_nodes(graph);
  std::vector<Id> new_ids(graph.size());
  // By old node, the new one that holds its value rounded, or -1.
  std::vector<Id> rounded(graph.size(), -1);
  const auto round = [&](Id id, const Origin& origin) {
    if (rounded[id] < 0) {
      const Type& type = graph[id].type;
      const Id narrow = result.add({Op::convert, {bf16, type.shape}, {new_ids[id]}, {}, origin});
      rounded[id] = result.add({Op::convert, type, {narrow}, {}, origin});
    }
    return rounded[id];
  };
  for (Id id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    const bool is_exact =
        only_moves_elements(node.op) &&
        std::ranges::all_of(node.operands, [&](Id each) { return rounded[each] == new_ids[each]; });
    for (Id& operand : node.operands) {
      operand = is_product(node.op) ? round(operand, node.origin) : new_ids[operand];
    }
    new_ids[id] = result.add(std::move(node));
    if (is_exact) rounded[id] = new_ids[id];
    if (chosen[id]) new_ids[id] = round(id, graph[id].origin);
  }
  renumber_results(result, new_ids);
  return result;
}

}  // namespace lockstep::graph
