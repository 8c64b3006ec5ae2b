#include "graph/graph.hpp"

#include <algorithm>
#include <set>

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

std::vector<Id> nodes_between(const Graph& graph, const std::vector<Id>& inputs,
                              std::vector<Id> outputs, const std::function<bool(Id)>& follows) {
  std::set<Id> found;
  std::vector<Id> pending = std::move(outputs);
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (std::ranges::count(inputs, id) > 0 || (follows && !follows(id))) continue;
    if (!found.insert(id).second) continue;
    pending.insert(pending.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  return {found.begin(), found.end()};
}

const Composite* find_composite(const Graph& graph, std::string_view name, Id output) {
  const auto found =
      std::find_if(graph.composites.rbegin(), graph.composites.rend(), [&](const Composite& each) {
        return each.name == name && std::ranges::count(each.outputs, output) > 0;
      });
  return found != graph.composites.rend() ? &*found : nullptr;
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
          graph.composites,
          graph.shards};
}

}  // namespace lockstep::graph
