// Marks on several ops at once. autodiff.cpp applies the custom gradients.
#include "lockstep/composite.hpp"

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {

using graph::Id;

void mark_composite(const std::string& name, const std::vector<Tensor>& inputs,
                    const std::vector<Tensor>& outputs, const Named<double>& settings,
                    Location where) {
  const CallSite site(where);
  graph::Trace& trace = graph::Trace::current();
  if (name.empty() || inputs.empty() || outputs.empty()) {
    fail("a composite needs a name, and at least one input and one output.");
  }
  graph::Composite composite{name, settings, trace.ids_of(inputs), trace.ids_of(outputs)};
  for (const Id id : graph::nodes_between(trace.graph, composite.inputs, composite.outputs)) {
    if (trace.graph[id].op != graph::Op::parameter) continue;
    fail(
        "the composite \"{}\" depends on a variable or an input of the step, {}, other than "
        "through its own inputs.",
        name, to_string(trace.graph[id].type),
        Hint("List every tensor that it is computed from, and a weight as weight.read()."));
  }
  trace.graph.composites.push_back(std::move(composite));
}

std::vector<Tensor> custom_gradient(
    const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
    std::function<std::vector<Tensor>(const std::vector<Tensor>&)> backward, Location where) {
  const CallSite site(where);
  graph::Trace& trace = graph::Trace::current();
  if (inputs.empty() || outputs.empty() || !backward) {
    fail(
        "custom_gradient needs at least one input and one output, and a function for the "
        "gradient.");
  }
  graph::CustomGradient custom{
      .inputs = trace.ids_of(inputs), .results = {}, .rule = std::move(backward)};
  std::vector<Tensor> results;
  results.reserve(outputs.size());
  for (const Tensor& output : outputs) results.push_back(stop_gradient(output));
  custom.results = trace.ids_of(results);
  trace.custom_gradients.emplace(trace.id_of(results.front()), std::move(custom));
  return results;
}

Tensor custom_gradient(const std::vector<Tensor>& inputs, const Tensor& output,
                       std::function<std::vector<Tensor>(const Tensor&)> backward, Location where) {
  std::function<std::vector<Tensor>(const std::vector<Tensor>&)> of_list;
  if (backward) {
    of_list = [backward = std::move(backward)](const std::vector<Tensor>& upstream) {
      return backward(upstream[0]);
    };
  }
  return custom_gradient(inputs, std::vector{output}, std::move(of_list), where)[0];
}

}  // namespace lockstep
