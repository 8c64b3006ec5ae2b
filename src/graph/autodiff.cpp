#include "graph/autodiff.hpp"

#include <algorithm>

#include "graph/ops/rules.hpp"

namespace lockstep::graph {
namespace {

/// One reverse pass over the nodes that the trace has so far.
class Backpropagation {
 public:
  Backpropagation(Trace& trace, std::vector<Id> sources)
      : trace_(trace),
        sources_(std::move(sources)),
        depends_(trace.graph.size(), false),
        totals_(trace.graph.size()) {
    for (const Id source : sources_) depends_[source] = holds_floats(source);
    for (Id id = 0; id < trace.graph.size(); ++id) {
      if (const CustomGradient* custom = custom_at(id)) {
        // Through its outputs too, so that an input which was left out is noticed.
        if (!any_depends(custom->inputs) && !any_depends(outputs_of(*custom))) continue;
        for (const Id result : custom->results) depends_[result] = holds_floats(result);
      } else if (holds_floats(id) && trace.graph[id].op != Op::stop_gradient &&
                 any_depends(trace.graph[id].operands)) {
        depends_[id] = true;
      }
    }
  }

  std::vector<Tensor> run(Id loss) && {
    if (depends_[loss]) totals_[loss] = full({}, 1);
    for (Id id = loss; id >= 0; --id) {
      const Node& node = trace_.graph[id];
      const CustomGradient* custom = custom_at(id);
      if (custom == nullptr && (!totals_[id].defined() || node.op == Op::stop_gradient)) continue;
      const Trace::From from({node.origin.where, node.origin.layer, true});
      if (custom != nullptr) {
        apply_custom(*custom);
      } else {
        apply_rule(id);
      }
    }
    std::vector<Tensor> gradients;
    gradients.reserve(sources_.size());
    for (const Id source : sources_) gradients.push_back(totals_[source]);
    return gradients;
  }

 private:
  [[nodiscard]] bool holds_floats(Id id) const { return is_float(trace_.graph[id].type.dtype); }

  [[nodiscard]] bool any_depends(const std::vector<Id>& ids) const {
    return std::ranges::any_of(ids, [&](Id id) { return depends_[id]; });
  }

  /// The custom gradient whose first result this is, or null.
  [[nodiscard]] const CustomGradient* custom_at(Id id) const {
    const auto found = trace_.custom_gradients.find(id);
    return found != trace_.custom_gradients.end() ? &found->second : nullptr;
  }

  [[nodiscard]] std::vector<Id> outputs_of(const CustomGradient& custom) const {
    std::vector<Id> outputs = custom.results;
    for (Id& id : outputs) id = trace_.graph[id].operands[0];
    return outputs;
  }

  void accumulate(Id id, const Tensor& part) {
    totals_[id] = totals_[id].defined() ? totals_[id] + part : part;
  }

  void apply_rule(Id id) {
    const Node& node = trace_.graph[id];
    // Last operand first: a kernel's gradient then frees the layer's input before more is made.
    for (int index = static_cast<int>(node.operands.size()) - 1; index >= 0; --index) {
      if (!depends_[node.operands[index]]) continue;
      accumulate(node.operands[index],
                 rules_of(node.op).gradient.call({node, trace_.tensor(id), totals_[id], index}));
    }
  }

  void apply_custom(const CustomGradient& custom) {
    if (std::ranges::none_of(custom.results, [&](Id id) { return totals_[id].defined(); })) return;
    require_no_hidden_source(custom);
    if (!any_depends(custom.inputs)) return;
    std::vector<Tensor> upstream;
    for (const Id id : custom.results) {
      const auto& [dtype, shape] = trace_.graph[id].type;
      const bool is_unused = is_float(dtype) && !totals_[id].defined();
      upstream.push_back(is_unused ? full(shape, 0, dtype) : totals_[id]);
    }
    const std::vector<Tensor> parts = custom.rule(upstream);
    if (parts.size() != custom.inputs.size()) {
      fail("a custom gradient must give as many tensors as it has inputs, {}, but gave {}.",
           custom.inputs.size(), parts.size(),
           Hint("Give {} for an input that has no gradient.", in_language("ls::Tensor()", "None")));
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!parts[i].defined()) continue;
      const Id input = custom.inputs[i];
      const Type& type = trace_.graph[input].type;
      if (trace_.graph[trace_.id_of(parts[i])].type != type) {
        fail("the custom gradient for input {} is {}, but that input is {}.", i, describe(parts[i]),
             to_string(type),
             Hint("Sum it over any axes along which the input was broadcast, or give {} for none.",
                  in_language("ls::Tensor()", "None")));
      }
      if (depends_[input]) accumulate(input, parts[i]);
    }
  }

  /// A source that reaches the outputs past the inputs would lose that share of its gradient.
  void require_no_hidden_source(const CustomGradient& custom) const {
    const auto carries_gradient = [&](Id id) { return depends_[id]; };
    for (const Id id :
         nodes_between(trace_.graph, custom.inputs, outputs_of(custom), carries_gradient)) {
      if (std::ranges::find(sources_, id) == sources_.end()) continue;
      fail(
          "a gradient is wanted for {}, which reaches this custom gradient's output other than "
          "through its inputs.",
          to_string(trace_.graph[id].type),
          Hint("List it among the inputs{}, or put it through {}.",
               in_language(", a weight as weight.read()", ""),
               in_language("ls::stop_gradient", "ops.stop_gradient")));
    }
  }

  Trace& trace_;
  std::vector<Id> sources_;
  /// For each node, whether a change in a source reaches it through floats.
  std::vector<bool> depends_;
  /// For each node, the loss's gradient from the users that have been visited.
  std::vector<Tensor> totals_;
};

}  // namespace

std::vector<Tensor> backpropagate(const Tensor& loss, const std::vector<Tensor>& sources) {
  Trace& trace = Trace::current();
  const Id last = trace.id_of(loss);
  if (type_of(loss) != Type{f32, {}}) {
    fail("a gradient needs an f32 scalar as its loss, but got {}.", describe(loss),
         Hint("Reduce it with {}.", in_language("ls::mean", "ops.mean")));
  }
  return Backpropagation(trace, trace.ids_of(sources)).run(last);
}

}  // namespace lockstep::graph
