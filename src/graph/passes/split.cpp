// Placements flow forwards from the inputs: each node takes the sharding that moves least data.
// Values that are made from no input's rows (broadcasts, iotas, random bits) have no placement of
// their own, and are made in whichever their user needs.
#include "graph/passes/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "graph/passes/exact_sums.hpp"
#include "graph/passes/shards.hpp"
#include "graph/passes/simplify.hpp"

namespace lockstep::graph {
namespace {

constexpr Placement replicated{Sharding::replicated};
constexpr Placement partial{Sharding::partial};

std::vector<Sharding> shardings_of(const Graph& graph, const Node& node) {
  return rules_of(node.op).shardings.call(graph, node);
}

/// A sharding with sizes.
struct Plan {
  std::vector<Placement> operands;
  Placement result;
};

/// The plan in which each replica gets `units` of the sharded axis, if its sides can all do that.
/// In exact mode they must be able to do it shard by shard, as the most replicas would.
std::optional<Plan> plan_for(const Sharding& sharding, std::int64_t units) {
  const std::int64_t least = units / std::max(Trace::current().graph.shards.per_replica, 1);
  if (least % sharding.operand_unit != 0 || least % sharding.result_unit != 0) return std::nullopt;
  const auto place = [&](int axis, std::int64_t unit) {
    return Placement{axis, axis >= 0 ? units / unit : 0};
  };
  Plan plan{{}, place(sharding.result, sharding.result_unit)};
  for (const int axis : sharding.operands)
    plan.operands.push_back(place(axis, sharding.operand_unit));
  return plan;
}

class Splitter {
 public:
  Splitter(const Graph& graph, Trace& trace, const Replication& replication)
      : graph_(graph),
        trace_(trace),
        replication_(replication),
        uses_(count_uses(graph)),
        values_(graph.size()) {}

  void run() {
    std::vector<Tensor> parameters;
    for (Type type : graph_.parameters) {
      const Placement placement = placement_of_parameter(std::ssize(parameters));
      if (placement.is_sharded()) type.shape = type.shape.with(0, placement.size);
      parameters.push_back(trace_.add_parameter(type));
    }
    trace_.graph.inputs = graph_.inputs;
    for (Id id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const Trace::From from(node.origin);
      if (node.op == Op::parameter) {
        const int number = node.get<attr::Parameter>().index;
        define(id, placement_of_parameter(number), parameters[number]);
      } else {
        place(id);
      }
    }
    for (const Id id : graph_.outputs)
      trace_.graph.outputs.push_back(trace_.id_of(as(id, replicated)));
    for (const auto& [parameter, value] : graph_.updates) {
      trace_.graph.updates.push_back({parameter, trace_.id_of(as(value, replicated))});
    }
  }

 private:
  struct Value {
    /// The placement that its users start from.
    Placement natural;
    std::map<Placement, Tensor> versions;
    /// Answers of `plan_to_make`.
    std::map<Placement, std::optional<Plan>> plans;
  };

  [[nodiscard]] Placement even_shards(const Shape& shape, int axis) const {
    return {axis, replication_.rows_per_replica(shape[axis])};
  }

  [[nodiscard]] Placement placement_of_parameter(std::int64_t number) const {
    const Shape& shape = graph_.parameters[number].shape;
    return number < graph_.inputs && shape.rank() > 0 ? even_shards(shape, 0) : replicated;
  }

  void define(Id id, Placement placement, const Tensor& tensor) {
    values_[id].natural = placement;
    values_[id].versions[placement] = tensor;
  }

  void place(Id id) {
    const Node& node = graph_[id];
    if (const auto plan = plan_that_keeps_sums_partial(node)) {
      return define(id, partial, apply(node, *plan));
    }
    if (const auto plan = cheapest_plan(node)) {
      if (plan->result == partial) return reduce_across_replicas(id, *plan);
      return define(id, plan->result, apply(node, *plan));
    }
    define(id, replicated,
           apply(node, {std::vector(node.operands.size(), replicated), replicated}));
    // What follows a slice, a reversal or a join of rows is sharded again.
    if (!rules_of(node.op).reshards) return;
    for (const Id operand : node.operands) {
      const Placement placement = values_[operand].natural;
      if (placement.is_sharded())
        values_[id].natural = even_shards(node.type.shape, placement.axis);
    }
  }

  /// A linear op on partial sums that nothing else needs can come before their all-reduce, so that
  /// sums which are added up, such as a shared weight's gradients, travel as one.
  [[nodiscard]] std::optional<Plan> plan_that_keeps_sums_partial(const Node& node) const {
    const auto is_partial = [&](Id id) { return values_[id].natural == partial && uses_[id] == 1; };
    if (node.operands.empty() || !is_partial(node.operands[0])) return std::nullopt;
    switch (rules_of(node.op).partial_sums) {
      case PartialSums::reduce_first: return std::nullopt;
      case PartialSums::pass:
        if (!std::ranges::all_of(node.operands, is_partial)) return std::nullopt;
        return Plan{std::vector(node.operands.size(), partial), partial};
      case PartialSums::pass_if_scaled:
        if (!is_plain_factor(graph_[node.operands[1]])) return std::nullopt;
        return Plan{{partial, replicated}, partial};
    }
    unreachable();
  }

  /// By 0 or infinity, a replica whose own sum is 0 would get NaN where the total does not.
  [[nodiscard]] bool is_plain_factor(const Node& node) const {
    if (node.op == Op::broadcast) return is_plain_factor(graph_[node.operands[0]]);
    return node.op == Op::constant && node.type.shape.elements() == 1 &&
           std::isnormal(node.get<attr::Constant>().value.at(0));
  }

  /// Of the shardings that take some operand as it lies, the one that has to gather the least.
  [[nodiscard]] std::optional<Plan> cheapest_plan(const Node& node) const {
    std::optional<Plan> best;
    std::int64_t least = 0;
    for (const Sharding& sharding : shardings_of(graph_, node)) {
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        const Placement given = values_[node.operands[i]].natural;
        if (!given.is_sharded() || given.axis != sharding.operands[i]) continue;
        const std::optional<Plan> plan = plan_for(sharding, given.size * sharding.operand_unit);
        if (!plan || (best && elements_gathered(node, *plan) >= least)) continue;
        best = plan;
        least = elements_gathered(node, *plan);
      }
    }
    return best;
  }

  [[nodiscard]] std::int64_t elements_gathered(const Node& node, const Plan& plan) const {
    std::int64_t total = 0;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      Id id = node.operands[i];
      if (!values_[id].natural.is_sharded() || values_[id].natural == plan.operands[i]) continue;
      if (graph_[id].op == Op::broadcast) id = graph_[id].operands[0];
      total += graph_[id].type.shape.elements();
    }
    return total;
  }

  void reduce_across_replicas(Id id, const Plan& plan) {
    const Node& node = graph_[id];
    if (trace_.graph.is_exact()) {
      std::vector<ShardedValue> operands;
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        const int axis = plan.operands[i].axis;
        operands.push_back({as(node.operands[i], plan.operands[i]), axis,
                            graph_[node.operands[i]].type.shape[axis]});
      }
      return define(id, replicated, reduce_exactly(node, operands));
    }
    if (node.op == Op::reduce_deviation) {
      const Id operand = node.operands[0];
      const int axis = plan.operands[0].axis;
      return define(id, replicated,
                    merged_deviation(as(operand, plan.operands[0]), node.get<attr::Reduce>().axes,
                                     axis, graph_[operand].type.shape[axis]));
    }
    std::vector<Tensor> operands;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const int axis = plan.operands[i].axis;
      operands.push_back(replace_padding(as(node.operands[i], plan.operands[i]), axis,
                                         graph_[node.operands[i]].type.shape[axis],
                                         neutral_element(node)));
    }
    const Tensor own = emit(node.op, node.type, operands, node.attributes);
    const Reduction reduction = rules_of(node.op).reduction;
    if (reduction != Reduction::sum) return define(id, replicated, all_reduce(own, reduction));
    define(id, partial, own);
  }

  /// The node, on its operands as the plan places them.
  Tensor apply(const Node& node, const Plan& plan) {
    std::vector<Tensor> operands;
    operands.reserve(node.operands.size());
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      operands.push_back(as(node.operands[i], plan.operands[i]));
    }
    Type type = node.type;
    if (plan.result.is_sharded()) type.shape = type.shape.with(plan.result.axis, plan.result.size);
    const Tensor result = emit(node.op, type, operands, node.attributes);
    const bool counts_on = node.op == Op::iota && node.get<attr::Axis>().axis == plan.result.axis;
    return counts_on ? result + replica_id() * plan.result.size : result;
  }

  /// How to compute a value straight in a placement that is not its own, if that moves no rows.
  const std::optional<Plan>& plan_to_make(Id id, Placement wanted) {
    const auto [entry, is_new] = values_[id].plans.try_emplace(wanted);
    const Node& node = graph_[id];
    const bool is_broadcast = node.op == Op::broadcast;
    if (!is_new || (!is_broadcast && values_[id].natural != replicated)) return entry->second;
    if (wanted == replicated) return entry->second = Plan{{replicated}, replicated};
    for (const Sharding& sharding : shardings_of(graph_, node)) {
      if (sharding.result != wanted.axis) continue;
      const std::optional<Plan> plan = plan_for(sharding, wanted.size * sharding.result_unit);
      bool can_make = plan.has_value();
      for (std::size_t i = 0; can_make && !is_broadcast && i < node.operands.size(); ++i) {
        can_make =
            plan->operands[i] == replicated || plan_to_make(node.operands[i], plan->operands[i]);
      }
      if (can_make) return entry->second = plan;
    }
    return entry->second;
  }

  /// A value in the placement that a user wants.
  Tensor as(Id id, Placement wanted) {
    Value& value = values_[id];
    if (const auto known = value.versions.find(wanted); known != value.versions.end()) {
      return known->second;
    }
    const Node& node = graph_[id];
    const Trace::From from(node.origin);
    Tensor made;
    if (const std::optional<Plan>& plan = plan_to_make(id, wanted)) {
      made = apply(node, *plan);
    } else if (wanted.is_sharded()) {
      made = take_shard(as(id, replicated), wanted);
    } else if (value.natural == partial) {
      made = all_reduce(as(id, partial));
    } else {
      const int axis = value.natural.axis;
      made = gather_shards(as(id, value.natural), axis, node.type.shape[axis]);
    }
    return value.versions[wanted] = made;
  }

  const Graph& graph_;
  Trace& trace_;
  Replication replication_;
  std::vector<int> uses_;
  std::vector<Value> values_;
};

}  // namespace

Replication Replication::exact(int replicas, std::int64_t rows) {
  return {replicas, shards_for(rows, replicas)};
}

Graph split(const Graph& graph, const Replication& replication) {
  if (replication.replicas == 1 && replication.shards.in_all == 0) return graph;
  const auto trace = std::make_shared<Trace>();
  const Trace::Activation activation(*trace);
  trace->graph.replicas = replication.replicas;
  trace->graph.shards = replication.shards;
  Splitter(graph, *trace, replication).run();
  const Graph split = simplify(trace->graph);
  return replication.replicas == 1 ? split : combine_all_reduces(split);
}

}  // namespace lockstep::graph
