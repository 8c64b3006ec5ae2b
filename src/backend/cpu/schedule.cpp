#include "backend/cpu/schedule.hpp"

#include <algorithm>

namespace lockstep::backend::cpu {
namespace {

using graph::cost_of;
using graph::Family;
using graph::family_of;

// A value with several users is computed again by each, rather than stored, while that takes no
// more passes over memory than a store and a load would, and only a few cheap ops.
constexpr std::size_t most_recomputed_reads = 2;
constexpr int most_recomputed_cost = 6;
/// How many stages back a node may move to join a loop. Further would keep values alive too long.
constexpr int look_back = 16;
/// Loops this small are merged even when they share no data: their cost is in being started.
constexpr std::int64_t small_loop = 4096;
/// But only up to so many nodes, since compiling a loop compares each load with each store.
constexpr std::size_t most_unrelated_nodes = 64;

bool is_elementwise(Op op) { return family_of(op) == Family::elementwise; }
bool is_reduction(Op op) { return family_of(op) == Family::reduce; }

/// Whether a loop works a source's elements out. If not, the program is given their address.
bool is_computed(graph::SourceOp op) {
  switch (op) {
    case graph::SourceOp::iota: return true;
    case graph::SourceOp::parameter:
    case graph::SourceOp::constant: return false;
  }
  unreachable();
}

bool is_in_memory(Op op) { return op == Op::parameter || op == Op::constant || op == Op::reshape; }

/// What it takes to compute a node inside a loop.
struct Recipe {
  /// Values of the loop's own shape, read element for element.
  std::vector<Id> streams;
  /// Values read through a view or a reshape, which must be complete before the loop starts.
  std::vector<Id> lookups;
  int cost = 0;
};

class Scheduler {
 public:
  Scheduler(const Graph& graph, bool fuse)
      : graph_(graph), fuse_(fuse), users_(graph.size(), 0), recipes_(graph.size()) {
    result_.stage_of.assign(graph.size(), -1);
    result_.stored.assign(graph.size(), !fuse);
    for (const Id id : graph::results_of(graph)) {
      result_.stored[id] = true;
      ++users_[id];
    }
    for (const Node& node : graph.nodes) {
      std::vector<Id> distinct;
      add_all(distinct, node.operands);
      for (const Id operand : distinct) {
        ++users_[operand];
        const bool has_strides = is_view(graph[operand].op) || graph[operand].op == Op::iota;
        if (!runs_in_a_loop(node.op) || (is_view(node.op) && !has_strides)) {
          result_.stored[operand] = true;
        }
      }
    }
  }

  Schedule run() && {
    for (Id id = 0; id < graph_.size(); ++id) {
      const Op op = graph_[id].op;
      if (is_in_memory(op)) continue;
      if (!runs_in_a_loop(op)) {
        list(id, new_stage({}));
        result_.stored[id] = true;
        continue;
      }
      recipes_[id] = recipe_for(graph_[id]);
      if (is_reduction(op)) result_.stored[id] = true;
      if (result_.stored[id] || worth_keeping(id)) place_in_loop(id);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] Recipe recipe_for(const Node& node) const {
    Recipe recipe{.streams = {}, .lookups = {}, .cost = is_view(node.op) ? 0 : cost_of(node.op)};
    for (const Id operand : node.operands) {
      const Op op = graph_[operand].op;
      if (!is_in_memory(op) && result_.stage_of[operand] < 0) {
        add_all(recipe.streams, recipes_[operand].streams);
        add_all(recipe.lookups, recipes_[operand].lookups);
        recipe.cost += recipes_[operand].cost;
      } else if (is_view(node.op)) {
        add_all(recipe.lookups, {owner_of(graph_, operand)});
      } else {
        add_all(recipe.streams, {owner_of(graph_, operand)});
        if (op == Op::reshape) add_all(recipe.lookups, {owner_of(graph_, operand)});
      }
    }
    return recipe;
  }

  [[nodiscard]] bool worth_keeping(Id id) const {
    if (users_[id] < 2 || !is_elementwise(graph_[id].op)) return false;
    // A mask takes a quarter of the memory of what it was made from.
    if (graph_[id].type.dtype == boolean) return true;
    const auto& [streams, lookups, cost] = recipes_[id];
    // It can be written over a value that nothing else needs, and then spares its users a read.
    const bool takes_over = streams.size() > 1 && std::ranges::any_of(streams, [&](Id stream) {
                              return users_[stream] == 1 && !is_in_memory(graph_[stream].op);
                            });
    return takes_over || cost > most_recomputed_cost || streams.size() > most_recomputed_reads;
  }

  void place_in_loop(Id id) {
    const Node& node = graph_[id];
    const Recipe& recipe = recipes_[id];
    const Shape& shape = graph_[is_reduction(node.op) ? node.operands[0] : id].type.shape;
    int stage = fuse_ ? find_loop(shape, recipe) : -1;
    if (stage < 0) stage = new_stage({.is_loop = true, .shape = shape});
    list(id, stage);
    add_all(touched_[stage], recipe.streams);
    add_all(touched_[stage], {id});
    for (const Id source : recipe.streams) {
      if (result_.stage_of[source] != stage) result_.stored[source] = true;
    }
  }

  /// The latest loop of this shape that has the recipe's data at hand, or -1.
  [[nodiscard]] int find_loop(const Shape& shape, const Recipe& recipe) const {
    const int count = static_cast<int>(result_.stages.size());
    int earliest = std::max(0, count - look_back);
    for (const Id source : recipe.lookups) {
      earliest = std::max(earliest, result_.stage_of[source] + 1);
    }
    for (const Id source : recipe.streams) {
      const bool ready_at_end = is_reduction(graph_[source].op);
      earliest = std::max(earliest, result_.stage_of[source] + (ready_at_end ? 1 : 0));
    }
    for (int stage = count - 1; stage >= earliest; --stage) {
      if (!result_.stages[stage].is_loop || result_.stages[stage].shape != shape) continue;
      const bool has_room = result_.stages[stage].nodes.size() < most_unrelated_nodes;
      if ((shape.elements() <= small_loop && has_room) ||
          std::ranges::find_first_of(recipe.streams, touched_[stage]) != recipe.streams.end()) {
        return stage;
      }
    }
    return -1;
  }

  int new_stage(Stage stage) {
    result_.stages.push_back(std::move(stage));
    touched_.emplace_back();
    return static_cast<int>(touched_.size()) - 1;
  }

  void list(Id id, int stage) {
    result_.stages[stage].nodes.push_back(id);
    result_.stage_of[id] = stage;
  }

  const Graph& graph_;
  bool fuse_;
  std::vector<int> users_;
  std::vector<Recipe> recipes_;
  /// For each stage, the values that it streams in or out.
  std::vector<std::vector<Id>> touched_;
  Schedule result_;
};

}  // namespace

bool is_view(Op op) {
  using graph::LayoutOp;
  if (family_of(op) != Family::layout) return false;
  switch (static_cast<LayoutOp>(op)) {
    case LayoutOp::broadcast:
    case LayoutOp::transpose:
    case LayoutOp::slice:
    case LayoutOp::reverse: return true;
    case LayoutOp::reshape:
    case LayoutOp::concatenate: return false;
  }
  unreachable();
}

bool runs_in_a_loop(Op op) {
  switch (family_of(op)) {
    case Family::elementwise:
    case Family::reduce: return true;
    case Family::source: return is_computed(static_cast<graph::SourceOp>(op));
    case Family::layout: return is_view(op);
    case Family::matmul:
    case Family::conv:
    case Family::pool:
    case Family::index:
    case Family::collective: return false;
  }
  unreachable();
}

Schedule schedule(const Graph& graph, bool fuse) { return Scheduler(graph, fuse).run(); }

}  // namespace lockstep::backend::cpu
