#include "strategy/nan_search.hpp"

#include "graph/passes/simplify.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {

using graph::Id;

NanSearch::NanSearch(graph::Trace& trace, std::vector<std::string> parameters)
    : graph_(trace.graph), parameters_(std::move(parameters)) {
  const std::vector<bool> live = graph::find_live_nodes(graph_, graph::results_of(graph_));
  std::vector<Tensor> flags;
  for (Id id = 0; id < graph_.size(); ++id) {
    if (!live[id] || !is_float(graph_[id].type.dtype)) continue;
    const Tensor value = trace.tensor(id);
    flags.push_back(reshape(max(cast(value != value, i32)), {1}));  // NOLINT(misc-redundant-*)
    watched_.push_back(id);
  }
  // One more, for no node: a tensor cannot be empty.
  flags.push_back(full({1}, 0, i32));
  trace.graph.outputs.push_back(trace.id_of(concatenate(flags, 0)));
}

std::optional<std::pair<std::string, SourceLine>> NanSearch::find(const Array& flags) const {
  std::vector<bool> reaches_result(graph_.size(), false);
  for (const Id id : graph::results_of(graph_)) reaches_result[id] = true;
  const graph::Node* first = nullptr;
  for (std::int64_t i = std::ssize(watched_) - 1; i >= 0; --i) {
    if (!reaches_result[watched_[i]] || flags.values<std::int32_t>()[i] == 0) continue;
    first = &graph_[watched_[i]];
    for (const Id operand : first->operands) reaches_result[operand] = true;
  }
  if (first == nullptr) return std::nullopt;
  const graph::Origin& origin = first->origin;
  if (first->op == graph::Op::parameter) {
    return {
        {parameters_[first->get<graph::attr::Parameter>().index] + " holds NaN.", origin.where}};
  }
  const bool in_layer = origin.layer && !origin.layer->empty();
  return {{fmt::format("{}the first NaN comes from {} on {}{}.\n"
                       "  Keep its operands in range, as with ls::clip or a small epsilon.",
                       in_layer ? fmt::format("layer \"{}\": ", *origin.layer) : "",
                       graph::name_of(first->op), to_string(first->type),
                       origin.backward ? ", in the gradient of this line" : ""),
           origin.where}};
}

}  // namespace lockstep
