#include "graph/graph.hpp"

#include <algorithm>

namespace lockstep::graph {

std::vector<Id> results_of(const Graph& graph) {
  std::vector<Id> results = graph.outputs;
  for (const auto& update : graph.updates) results.push_back(update.value);
  return results;
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.size(), 0);
  for (const Node& node : graph.nodes) {
    for (const Id operand : node.operands) ++uses[operand];
  }
  for (const Id id : results_of(graph)) ++uses[id];
  return uses;
}

void renumber_results(Graph& graph, const std::vector<Id>& new_ids) {
  for (Id& output : graph.outputs) output = new_ids[output];
  for (auto& update : graph.updates) update.value = new_ids[update.value];
  for (Composite& composite : graph.composites) {
    for (Id& id : composite.inputs) id = new_ids[id];
    for (Id& id : composite.outputs) id = new_ids[id];
  }
  std::erase_if(graph.composites, [](const Composite& composite) {
    return std::ranges::count(composite.inputs, -1) + std::ranges::count(composite.outputs, -1) > 0;
  });
}

Graph without_nodes(const Graph& graph) {
  return {{},
          graph.parameters,
          graph.inputs,
          graph.outputs,
          graph.updates,
          graph.replicas,
          graph.composites};
}

}  // namespace lockstep::graph
