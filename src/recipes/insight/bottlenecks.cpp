#include "recipes/insight/bottlenecks.hpp"

#include <set>

#include "graph/trace.hpp"

namespace lockstep::recipes {

std::vector<Bottleneck> find_bottlenecks(const Tensor& input, const std::vector<Tensor>& outputs) {
  graph::Trace& trace = graph::Trace::current();
  const graph::Graph& graph = trace.graph;
  std::vector<bool> is_reached(graph.size(), false);
  for (graph::Id id = 0; id < graph.size(); ++id) {
    is_reached[id] =
        id == trace.id_of(input) ||
        std::ranges::any_of(graph[id].operands, [&](graph::Id each) { return is_reached[each]; });
  }
  // Going backwards, these are the values that later nodes still wait for.
  std::set<graph::Id> open;
  const auto add = [&](const std::vector<graph::Id>& ids) {
    std::ranges::copy_if(ids, std::inserter(open, open.end()),
                         [&](graph::Id id) { return is_reached[id]; });
  };
  std::vector<Bottleneck> found;
  bool has_met_product = false;
  for (add(trace.ids_of(outputs)); !open.empty();) {
    const graph::Id id = open.extract(std::prev(open.end())).value();
    const Type& type = graph[id].type;
    if (open.empty() && type.dtype == f32 && type.shape.rank() > 1 &&
        type.shape[0] == input.shape()[0]) {
      found.push_back({trace.tensor(id), has_met_product});
    }
    has_met_product = has_met_product || graph[id].op == graph::Op::matmul;
    add(graph[id].operands);
  }
  return found;
}

}  // namespace lockstep::recipes
