#include <algorithm>

#include "graph/passes/simplify.hpp"

namespace lockstep::graph {
namespace {

/// Larger values are cheaper to compute inside a fused loop than to keep and read.
constexpr std::int64_t most_folded_elements = 4096;

}  // namespace

Graph fold_constants(const Graph& graph, const Evaluator& evaluate) {
  // Iotas and broadcasts stay as they are: they cost nothing, and a replica can make only its
  // shard.
  std::vector<bool> known(graph.size(), false);
  Graph constants = graph;
  constants.parameters.clear();
  constants.inputs = 0;
  constants.outputs.clear();
  constants.updates.clear();
  constants.composites.clear();
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == Op::parameter || node.op == Op::iota) continue;
    known[id] = std::ranges::all_of(node.operands, [&](Id operand) { return known[operand]; }) &&
                node.type.shape.elements() <= most_folded_elements;
    if (known[id] && node.op != Op::constant && node.op != Op::broadcast) {
      constants.outputs.push_back(id);
    }
  }
  if (constants.outputs.empty()) return graph;

  const std::vector<Array> values = evaluate(remove_dead_nodes(constants));
  Graph result = graph;
  for (std::size_t i = 0; i < values.size(); ++i) {
    Node& node = result.nodes[constants.outputs[i]];
    node = {Op::constant, node.type, {}, attr::Constant{values[i]}, node.origin};
  }
  return simplify(result);
}

}  // namespace lockstep::graph
