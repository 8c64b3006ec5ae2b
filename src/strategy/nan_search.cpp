#include "strategy/nan_search.hpp"

#include "core/fail.hpp"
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

void NanSearch::require_none(const Array& flags, std::string_view prefix) const {
  std::vector<bool> reaches_result(graph_.size(), false);
  for (const Id id : graph::results_of(graph_)) reaches_result[id] = true;
  const graph::Node* first = nullptr;
  for (std::int64_t i = std::ssize(watched_) - 1; i >= 0; --i) {
    if (!reaches_result[watched_[i]] || flags.values<std::int32_t>()[i] == 0) continue;
    first = &graph_[watched_[i]];
    for (const Id operand : first->operands) reaches_result[operand] = true;
  }
  if (first == nullptr) return;
  const graph::Origin& origin = first->origin;
  const CallSite site(origin.where);
  if (first->op == graph::Op::parameter) {
    fail(ErrorKind::numerical, "{}{} holds NaN.", prefix,
         Subject(parameters_[first->get<graph::attr::Parameter>().index]));
  }
  const bool in_layer = origin.layer && !origin.layer->empty();
  const Subject layer(in_layer ? fmt::format("layer \"{}\"", *origin.layer) : "");
  fail(ErrorKind::numerical, "{}{}{}the first NaN comes from {} on {}{}.", prefix, layer,
       in_layer ? ": " : "", graph::name_of(first->op), to_string(first->type),
       origin.backward ? ", in the gradient of this line" : "",
       Hint("Keep its operands in range, as with {} or a small epsilon.",
            in_language("ls::clip", "ops.clip")));
}

}  // namespace lockstep
