// Placements flow forwards from the inputs: each node takes the cut that moves the least data.
// Values that are made from no input's rows (broadcasts, iotas, random bits) have no placement of
// their own, and are made in whichever their user needs.
#include "graph/passes/split.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "graph/passes/parts.hpp"
#include "graph/passes/simplify.hpp"

namespace lockstep::graph {
namespace {

constexpr Placement whole{Cut::whole};
constexpr Placement partial{Cut::partial};

std::vector<Cut> cuts_of(const Graph& graph, const Node& node) {
  switch (family_of(node.op)) {
    case Family::elementwise: return elementwise_cuts(node);
    case Family::layout: return layout_cuts(graph, node);
    case Family::reduce: return reduce_cuts(node);
    case Family::matmul: return matmul_cuts(node);
    case Family::conv:
    case Family::pool: return window_cuts(node);
    default: return node.op == Op::iota ? elementwise_cuts(node) : std::vector<Cut>{};
  }
}

/// A cut with sizes.
struct Plan {
  std::vector<Placement> operands;
  Placement result;
};

/// The cut in which each replica gets `units` of the cut axis, if its sides can all do that.
std::optional<Plan> plan_for(const Cut& cut, std::int64_t units) {
  if (units % cut.operand_unit != 0 || units % cut.result_unit != 0) return std::nullopt;
  const auto place = [&](int axis, std::int64_t unit) {
    return Placement{axis, axis >= 0 ? units / unit : 0};
  };
  Plan plan{{}, place(cut.result, cut.result_unit)};
  for (const int axis : cut.operands) plan.operands.push_back(place(axis, cut.operand_unit));
  return plan;
}

/// What leaves the result of a reduction or a contraction as it is.
double neutral_element(const Node& node) {
  const bool is_float = node.type.dtype == f32;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (node.op == Op::reduce_max) return is_float ? -infinity : INT32_MIN;
  if (node.op == Op::reduce_min) return is_float ? infinity : INT32_MAX;
  return 0;
}

class Splitter {
 public:
  Splitter(const Graph& graph, Trace& trace)
      : graph_(graph), trace_(trace), uses_(count_uses(graph)), values_(graph.size()) {}

  void run() {
    std::vector<Tensor> parameters;
    for (Type type : graph_.parameters) {
      const Placement placement = placement_of_parameter(std::ssize(parameters));
      if (placement.is_cut()) type.shape = type.shape.with(0, placement.size);
      parameters.push_back(trace_.add_parameter(type));
    }
    trace_.graph.inputs = graph_.inputs;
    for (Id id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      const Trace::From from(node.origin);
      if (node.op == Op::parameter) {
        const std::int64_t number = node.attributes.number;
        define(id, placement_of_parameter(number), parameters[number]);
      } else {
        place(id);
      }
    }
    for (const Id id : graph_.outputs) trace_.graph.outputs.push_back(trace_.id_of(as(id, whole)));
    for (const auto& [parameter, value] : graph_.updates) {
      trace_.graph.updates.push_back({parameter, trace_.id_of(as(value, whole))});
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

  [[nodiscard]] Placement even_cut(const Shape& shape, int axis) const {
    return {axis, rows_per_replica(shape[axis], trace_.graph.replicas)};
  }

  [[nodiscard]] Placement placement_of_parameter(std::int64_t number) const {
    const Shape& shape = graph_.parameters[number].shape;
    return number < graph_.inputs && shape.rank() > 0 ? even_cut(shape, 0) : whole;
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
    define(id, whole, apply(node, {std::vector(node.operands.size(), whole), whole}));
    // What follows a slice, a reversal or a join of rows is shared out again.
    if (family_of(node.op) != Family::layout || node.op == Op::reshape) return;
    for (const Id operand : node.operands) {
      const Placement placement = values_[operand].natural;
      if (placement.is_cut()) values_[id].natural = even_cut(node.type.shape, placement.axis);
    }
  }

  /// A linear op on partial sums that nothing else needs can come before their all-reduce, so that
  /// sums which are added up, such as a shared weight's gradients, travel as one.
  [[nodiscard]] std::optional<Plan> plan_that_keeps_sums_partial(const Node& node) const {
    const auto is_partial = [&](Id id) { return values_[id].natural == partial && uses_[id] == 1; };
    if (node.operands.empty() || !is_partial(node.operands[0])) return std::nullopt;
    switch (node.op) {
      case Op::negate:
      case Op::reshape:
      case Op::transpose:
      case Op::reduce_sum: return Plan{{partial}, partial};
      case Op::add:
      case Op::subtract:
        if (is_partial(node.operands[1])) return Plan{{partial, partial}, partial};
        return std::nullopt;
      case Op::multiply:
      case Op::divide:
        if (is_plain_factor(graph_[node.operands[1]])) return Plan{{partial, whole}, partial};
        return std::nullopt;
      default: return std::nullopt;
    }
  }

  /// By 0 or infinity, a replica whose own sum is 0 would get NaN where the whole sum does not.
  [[nodiscard]] bool is_plain_factor(const Node& node) const {
    if (node.op == Op::broadcast) return is_plain_factor(graph_[node.operands[0]]);
    return node.op == Op::constant && node.type.shape.elements() == 1 &&
           std::isnormal(node.attributes.value->at(0));
  }

  /// Of the cuts that take some operand as it lies, the one that has to gather the least.
  [[nodiscard]] std::optional<Plan> cheapest_plan(const Node& node) const {
    std::optional<Plan> best;
    std::int64_t least = 0;
    for (const Cut& cut : cuts_of(graph_, node)) {
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        const Placement given = values_[node.operands[i]].natural;
        if (!given.is_cut() || given.axis != cut.operands[i]) continue;
        const std::optional<Plan> plan = plan_for(cut, given.size * cut.operand_unit);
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
      if (!values_[id].natural.is_cut() || values_[id].natural == plan.operands[i]) continue;
      if (graph_[id].op == Op::broadcast) id = graph_[id].operands[0];
      total += graph_[id].type.shape.elements();
    }
    return total;
  }

  void reduce_across_replicas(Id id, const Plan& plan) {
    const Node& node = graph_[id];
    if (node.op == Op::reduce_deviation) {
      const Id operand = node.operands[0];
      const int axis = plan.operands[0].axis;
      return define(id, whole,
                    merged_deviation(as(operand, plan.operands[0]), node.attributes.axes, axis,
                                     graph_[operand].type.shape[axis]));
    }
    std::vector<Tensor> operands;
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      const int axis = plan.operands[i].axis;
      operands.push_back(replace_padding(as(node.operands[i], plan.operands[i]), axis,
                                         graph_[node.operands[i]].type.shape[axis],
                                         neutral_element(node)));
    }
    const Tensor own = emit(node.op, node.type, operands, node.attributes);
    if (node.op == Op::reduce_max || node.op == Op::reduce_min) {
      return define(id, whole, all_reduce(own, node.op));
    }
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
    if (plan.result.is_cut()) type.shape = type.shape.with(plan.result.axis, plan.result.size);
    const Tensor result = emit(node.op, type, operands, node.attributes);
    const bool counts_on = node.op == Op::iota && node.attributes.axes[0] == plan.result.axis;
    return counts_on ? result + replica_id() * plan.result.size : result;
  }

  /// How to compute a value straight in a placement that is not its own, if that moves no rows.
  const std::optional<Plan>& plan_to_make(Id id, Placement wanted) {
    const auto [entry, is_new] = values_[id].plans.try_emplace(wanted);
    const Node& node = graph_[id];
    const bool is_broadcast = node.op == Op::broadcast;
    if (!is_new || (!is_broadcast && values_[id].natural != whole)) return entry->second;
    if (wanted == whole) return entry->second = Plan{{whole}, whole};
    for (const Cut& cut : cuts_of(graph_, node)) {
      if (cut.result != wanted.axis) continue;
      const std::optional<Plan> plan = plan_for(cut, wanted.size * cut.result_unit);
      bool can_make = plan.has_value();
      for (std::size_t i = 0; can_make && !is_broadcast && i < node.operands.size(); ++i) {
        can_make = plan->operands[i] == whole || plan_to_make(node.operands[i], plan->operands[i]);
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
    } else if (wanted.is_cut()) {
      made = take_part(as(id, whole), wanted);
    } else if (value.natural == partial) {
      made = all_reduce(as(id, partial));
    } else {
      const int axis = value.natural.axis;
      made = join_parts(as(id, value.natural), axis, node.type.shape[axis]);
    }
    return value.versions[wanted] = made;
  }

  const Graph& graph_;
  Trace& trace_;
  std::vector<int> uses_;
  std::vector<Value> values_;
};

}  // namespace

Graph split(const Graph& graph, int replicas) {
  if (replicas == 1) return graph;
  const auto trace = std::make_shared<Trace>();
  const Trace::Activation activation(*trace);
  trace->graph.replicas = replicas;
  Splitter(graph, *trace).run();
  return combine_all_reduces(simplify(trace->graph));
}

}  // namespace lockstep::graph
