#include "graph/autodiff.hpp"

#include <algorithm>

#include "graph/ops/rules.hpp"

namespace lockstep::graph {
namespace {

/// For each node so far, whether a change in a source reaches it through floats.
std::vector<bool> find_dependents(const Graph& graph, const std::vector<Id>& sources) {
  std::vector<bool> depends(graph.size(), false);
  for (const Id source : sources) depends[source] = is_float(graph[source].type.dtype);
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!is_float(node.type.dtype) || node.op == Op::stop_gradient) continue;
    if (std::ranges::any_of(node.operands, [&](Id operand) { return depends[operand]; })) {
      depends[id] = true;
    }
  }
  return depends;
}

}  // namespace

std::vector<Tensor> backpropagate(const Tensor& loss, const std::vector<Tensor>& sources) {
  Trace& trace = Trace::current();
  const Id last = trace.id_of(loss);
  if (type_of(loss) != Type{f32, {}}) {
    fail("a gradient needs an f32 scalar as its loss, but got {}.\n  Reduce it with ls::mean.",
         describe(loss));
  }
  std::vector<Id> source_ids;
  source_ids.reserve(sources.size());
  for (const Tensor& source : sources) source_ids.push_back(trace.id_of(source));
  const std::vector<bool> depends = find_dependents(trace.graph, source_ids);

  std::vector<Tensor> totals(depends.size());
  if (depends[last]) totals[last] = full({}, 1);
  for (Id id = last; id >= 0; --id) {
    const Node& node = trace.graph[id];
    if (!totals[id].defined() || node.op == Op::stop_gradient) continue;
    const Trace::From from({node.origin.where, node.origin.layer, true});
    // Last operand first: a kernel's gradient then frees the layer's input before more is made.
    for (int index = static_cast<int>(node.operands.size()) - 1; index >= 0; --index) {
      const Id operand = node.operands[index];
      if (!depends[operand]) continue;
      const Tensor part =
          rules_of(node.op).gradient.call({node, trace.tensor(id), totals[id], index});
      totals[operand] = totals[operand].defined() ? totals[operand] + part : part;
    }
  }

  std::vector<Tensor> result;
  result.reserve(sources.size());
  for (const Id source : source_ids) result.push_back(totals[source]);
  return result;
}

}  // namespace lockstep::graph
