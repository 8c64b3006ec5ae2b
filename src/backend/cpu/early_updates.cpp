#include "backend/cpu/early_updates.hpp"

#include <map>

namespace lockstep::backend::cpu {
namespace {

/// For each node, the parameter node that it is the new value of; `none` for any other, and itself
/// if the old value is never read.
constexpr Id none = -1;

std::vector<Id> find_old_values(const Graph& graph) {
  std::vector<Id> parameters(graph.parameters.size(), none);
  for (Id id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::parameter) parameters[graph[id].get<attr::Parameter>().index] = id;
  }
  std::vector<Id> old_values(graph.size(), none);
  for (const auto& [parameter, value] : graph.updates) {
    const Id owner = owner_of(graph, value);
    old_values[owner] = parameters[parameter] == none ? owner : parameters[parameter];
  }
  return old_values;
}

}  // namespace

std::vector<Chain> with_early_updates(const Stages& stages, const Kernels& kernels,
                                      std::vector<Chain> chains, std::size_t large_value) {
  const Graph& graph = stages.graph;
  const std::vector<Id> old_values = find_old_values(graph);
  int last_backward = stages.size() - 1;
  while (last_backward >= 0 && !graph[stages[last_backward].nodes[0]].origin.backward)
    --last_backward;
  if (last_backward < 0) return chains;
  const auto may_move = [&](const Chain& chain) {
    return chain.band == 0 && chain.stages[0] > last_backward && stages[chain.stages[0]].is_loop;
  };

  // A chain's place is the number of the one that it runs after. By node, these are the places of
  // its maker and of its last reader so far.
  std::vector<int> written(graph.size(), -1);
  std::vector<int> read(graph.size(), -1);
  const auto earliest_place = [&](const Kernel& kernel, int own) {
    int place = -1;
    for (const Id id : kernel.reads) place = std::max(place, written[id]);
    for (const Id id : kernel.writes) {
      // A large value that is no update would take memory for longer.
      if (old_values[id] == none && graph[id].type.byte_size() >= large_value) return own;
      if (old_values[id] != none) place = std::max(place, read[old_values[id]]);
    }
    return place;
  };
  std::multimap<int, Chain> by_place;
  for (int i = 0; i < std::ssize(chains); ++i) {
    const int place = may_move(chains[i]) ? earliest_place(*kernels[chains[i].stages[0]], i) : i;
    for (const int stage : chains[i].stages) {
      for (const Id id : kernels[stage]->writes) written[id] = place;
      for (const Id id : kernels[stage]->reads) read[id] = std::max(read[id], place);
    }
    by_place.emplace(place, std::move(chains[i]));
  }
  chains.clear();
  for (auto& [place, chain] : by_place) chains.push_back(std::move(chain));
  return chains;
}

}  // namespace lockstep::backend::cpu
