#include "backend/cpu/recompute.hpp"

#include <algorithm>

#include "backend/cpu/schedule.hpp"
#include "graph/passes/simplify.hpp"

namespace lockstep::backend::cpu {
namespace {

/// With two, every other sum along a residual path is kept.
constexpr std::size_t most_sources = 2;
/// In the units of `cost_of`: a normalisation and an activation with two exponentials fit.
constexpr int most_cost = 32;

/// The elementwise nodes that make a value, and the large values that they start from.
struct Expression {
  std::vector<Id> nodes;
  std::vector<Id> sources;
};

class Recomputer {
 public:
  Recomputer(const Graph& graph, std::size_t least_bytes)
      : graph_(graph),
        least_bytes_(least_bytes),
        result_(graph::without_nodes(graph)),
        kept_(graph.size(), false),
        expressions_(graph.size()),
        new_ids_(graph.size(), -1),
        repeats_(graph.size(), -1) {}

  Graph run() && {
    choose();
    for (Id id = 0; id < graph_.size(); ++id) {
      Node node = graph_[id];
      for (Id& operand : node.operands) {
        operand = node.origin.backward ? repeated(operand) : new_ids_[operand];
      }
      new_ids_[id] = result_.add(std::move(node));
    }
    graph::renumber_results(result_, new_ids_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::size_t bytes_of(Id id) const { return graph_[id].type.byte_size(); }

  /// Its elements are counted as floats, so that a mask is as large as what it masks.
  [[nodiscard]] bool is_large(Id id) const {
    const Node& node = graph_[id];
    return node.type.shape.elements() * sizeof(float) >= least_bytes_ && node.op != Op::broadcast &&
           node.op != Op::iota;
  }

  [[nodiscard]] bool is_candidate(Id id) const {
    return graph::family_of(graph_[id].op) == graph::Family::elementwise &&
           !graph_[id].origin.backward && is_large(id);
  }

  [[nodiscard]] bool is_repeated(Id id) const { return !expressions_[id].nodes.empty(); }

  /// Whether it is a batch of products that outweighs its two operands, which the backward pass has
  /// at hand. Such are attention's scores, and with so short a sum they are cheap to make again.
  [[nodiscard]] bool is_thin_product(Id id) const {
    const Node& node = graph_[id];
    if (node.op != Op::matmul || node.type.shape.rank() < 3 || node.origin.backward) return false;
    return is_large(id) && bytes_of(id) > bytes_of(node.operands[0]) + bytes_of(node.operands[1]) &&
           std::ranges::all_of(node.operands, [&](Id each) {
             const Id owner = owner_of(graph_, each);
             return kept_[owner] || is_repeated(owner);
           });
  }

  void keep(Id id) {
    kept_[id] = true;
    if (is_view(graph_[id].op) || graph_[id].op == Op::reshape) keep(graph_[id].operands[0]);
  }

  void choose() {
    std::vector<bool> needed(graph_.size(), false);
    std::vector<bool> needed_in_memory(graph_.size(), false);
    for (const Id id : graph::results_of(graph_)) keep(id);
    for (Id id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (node.op == Op::parameter || node.op == Op::constant) keep(id);
      if (!node.origin.backward) continue;
      for (const Id operand : node.operands) {
        const Id owner = owner_of(graph_, operand);
        if (!is_candidate(owner)) keep(operand);
        needed[owner] = true;
        if (owner != operand || !runs_in_a_loop(node.op)) needed_in_memory[owner] = true;
      }
    }
    for (Id id = 0; id < graph_.size(); ++id) {
      if (!is_candidate(id) || kept_[id]) continue;
      Expression expression = expression_of(id);
      std::size_t more_bytes = 0;
      for (const Id source : expression.sources) more_bytes += kept_[source] ? 0 : bytes_of(source);
      // To keep one value in the place of another gains only where that takes no further pass.
      const bool gains = !needed[id] || more_bytes <= (needed_in_memory[id] ? 0 : bytes_of(id));
      if (!is_cheap(expression) || !gains) {
        kept_[id] = needed[id];
        continue;
      }
      if (needed[id]) {
        for (const Id source : expression.sources) keep(source);
      }
      expressions_[id] = std::move(expression);
    }
  }

  [[nodiscard]] Expression expression_of(Id id) const {
    Expression expression{{id}, {}};
    for (const Id operand : graph_[id].operands) {
      if (is_repeated(operand)) {
        add_all(expression.nodes, expressions_[operand].nodes);
        add_all(expression.sources, expressions_[operand].sources);
      } else if (is_large(operand)) {
        add_all(expression.sources, {operand});
      }
    }
    return expression;
  }

  [[nodiscard]] bool is_cheap(const Expression& expression) const {
    int cost = 0;
    for (const Id id : expression.nodes) cost += graph::cost_of(graph_[id].op);
    return cost <= most_cost && expression.sources.size() <= most_sources;
  }

  /// What the backward pass reads for a value. A repeat is made where it is first needed.
  Id repeated(Id id) {
    const Id owner = owner_of(graph_, id);
    // A value that is kept as the source of others is not made again for the sake of a reshape.
    if ((!is_repeated(owner) || (owner != id && kept_[owner])) && !is_thin_product(owner))
      return new_ids_[id];
    if (repeats_[id] < 0) {
      Node node = graph_[id];
      node.origin.backward = true;
      for (Id& operand : node.operands) operand = repeated(operand);
      repeats_[id] = result_.add(std::move(node));
    }
    return repeats_[id];
  }

  const Graph& graph_;
  std::size_t least_bytes_;
  Graph result_;
  /// Whether the backward pass finds a value in memory.
  std::vector<bool> kept_;
  /// Empty for a node that is not computed again.
  std::vector<Expression> expressions_;
  std::vector<Id> new_ids_;
  std::vector<Id> repeats_;
};

}  // namespace

Graph recompute_in_backward_pass(const Graph& graph, std::size_t least_bytes) {
  return graph::remove_dead_nodes(Recomputer(graph, least_bytes).run());
}

}  // namespace lockstep::backend::cpu
