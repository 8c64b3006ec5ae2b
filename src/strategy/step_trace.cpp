#include "strategy/step_trace.hpp"

#include "graph/autodiff.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {

bool Flag::get() const {
  if (StepTrace* trace = StepTrace::active()) trace->flags.push_back({value_, *value_});
  return *value_;
}

StepTrace::Binding& StepTrace::bind(const Variable& variable) {
  if (const auto known = bindings_.find(&state_of(variable)); known != bindings_.end()) {
    return known->second;
  }
  const int parameter = static_cast<int>(graph.parameters.size());
  const graph::Id first = id_of(add_parameter(state_of(variable).type));
  variables.push_back(variable);
  return bindings_[&state_of(variable)] = {parameter, {first}};
}

Tensor StepTrace::read(const Variable& variable) { return tensor(bind(variable).versions.back()); }

void StepTrace::assign(const Variable& variable, const Tensor& value) {
  if (graph::type_of(value) != state_of(variable).type) {
    fail("the variable \"{}\" is {}, but was assigned {}.", variable.name(),
         to_string(state_of(variable).type), graph::describe(value));
  }
  // What is read afterwards is the variable, not a function of how its value was made.
  const graph::Id written = id_of(stop_gradient(value));
  bind(variable).versions.push_back(written);
}

std::vector<Tensor> StepTrace::versions(const Variable& variable) {
  std::vector<Tensor> result;
  if (!uses(variable)) return result;
  for (const graph::Id id : bind(variable).versions) result.push_back(tensor(id));
  return result;
}

void StepTrace::add_updates() {
  for (const Variable& variable : variables) {
    const Binding& binding = bind(variable);
    if (binding.versions.size() > 1) {
      graph.updates.push_back({binding.parameter, binding.versions.back()});
    }
  }
}

Gradients gradients(const Tensor& loss, const std::vector<Variable>& variables, Location where) {
  const CallSite site(where);
  StepTrace& trace = StepTrace::current();
  std::vector<Tensor> sources;
  std::vector<const Variable*> owners;
  for (const Variable& variable : variables) {
    if (std::ranges::any_of(owners, [&](const Variable* seen) { return seen->is(variable); })) {
      continue;
    }
    for (const Tensor& version : trace.versions(variable)) {
      sources.push_back(version);
      owners.push_back(&variable);
    }
  }
  const std::vector<Tensor> parts = graph::backpropagate(loss, sources);
  Gradients result;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!parts[i].defined()) continue;
    if (!result.empty() && result.back().variable.is(*owners[i])) {
      result.back().value = result.back().value + parts[i];
    } else {
      result.push_back({*owners[i], parts[i]});
    }
  }
  if (result.empty()) {
    fail(
        "the loss depends on none of the {} variables given.", variables.size(),
        Hint("Check that something is trainable, and that no stop_gradient or cast lies between."));
  }
  return result;
}

Tensor gradient(const Tensor& loss, const Tensor& x, Location where) {
  const CallSite site(where);
  graph::require_dtype("gradient", x, {f32});
  const Tensor result = graph::backpropagate(loss, {x})[0];
  return result.defined() ? result : full(x.shape(), 0);
}

}  // namespace lockstep
