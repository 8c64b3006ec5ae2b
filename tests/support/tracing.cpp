#include "support/tracing.hpp"

#include "strategy/step_trace.hpp"

namespace lockstep::test {

Traced trace(const StepBody& body, const Arrays& inputs) {
  const auto step = std::make_shared<StepTrace>();
  Traced result;
  {
    const StepTrace::Activation activation(*step);
    Tensors tensors;
    for (const auto& [name, input] : inputs) {
      tensors.set(name, step->add_parameter(type_of(input)));
      result.inputs.push_back(input);
    }
    step->graph.inputs = static_cast<int>(inputs.size());
    for (const auto& [name, output] : body(tensors)) {
      step->graph.outputs.push_back(step->id_of(output));
    }
    step->add_updates();
  }
  result.graph = step->graph;
  for (const Variable& variable : step->variables) result.variables.push_back(variable.value());
  return result;
}

}  // namespace lockstep::test
