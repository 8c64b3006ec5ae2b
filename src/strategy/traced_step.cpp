#include "strategy/traced_step.hpp"

#include <algorithm>

#include "strategy/compile.hpp"

namespace lockstep {
namespace {

DType dtype_in_step(const Array& input) { return input.dtype() == i64 ? i32 : input.dtype(); }

/// Strings stay on the host, and so does a feature with nothing in it.
bool enters_step(const Array& input) { return input.dtype() != bytes && input.elements() > 0; }

Array narrowed(const std::string& name, const Array& input) {
  try {
    return input.cast(dtype_in_step(input));
  } catch (const Error& error) {
    fail("in the input \"{}\", {}\n  A step holds integers in 32 bits.", name, error.message());
  }
}

}  // namespace

TracedStep::TracedStep(const Strategy& strategy, const StepBody& body, const Arrays& inputs,
                       bool is_retrace)
    : strategy_(strategy) {
  const auto step = std::make_shared<StepTrace>();
  step->is_retrace = is_retrace;
  trace(*step, body, inputs);
  variables_ = std::move(step->variables);
  flags_ = std::move(step->flags);
  checks_ = std::move(step->checks);
  for (const Variable& variable : variables_) variable.state().settle_on(strategy);

  const graph::Graph graph = prepare(step->graph);
  input_is_read_.assign(graph.inputs, false);
  for (const graph::Node& node : graph.nodes) {
    if (node.op == graph::Op::parameter && node.attributes.number < graph.inputs) {
      input_is_read_[node.attributes.number] = true;
    }
  }
  program_ = compile(graph, strategy);
}

void TracedStep::trace(StepTrace& trace, const StepBody& body, const Arrays& inputs) {
  const StepTrace::Activation activation(trace);
  const Scope scope = strategy_.scope();
  Tensors tensors;
  for (const auto& [name, input] : inputs) {
    if (!enters_step(input)) continue;
    input_types_.set(name, {dtype_in_step(input), input.shape()});
    tensors.set(name, trace.add_parameter(input_types_[name]));
  }
  trace.graph.inputs = static_cast<int>(tensors.size());
  for (const auto& [name, output] : body(tensors)) {
    if (!output.defined()) fail("the step's result \"{}\" has no value.", name);
    output_names_.push_back(name);
    trace.graph.outputs.push_back(trace.id_of(output));
  }
  for (const graph::Check& check : trace.checks) {
    trace.graph.outputs.push_back(check.position);
    if (check.value >= 0) trace.graph.outputs.push_back(check.value);
  }
  trace.add_updates();
}

bool TracedStep::serves(const Arrays& inputs) const {
  auto expected = input_types_.begin();
  for (const auto& [name, input] : inputs) {
    if (!enters_step(input)) continue;
    if (expected == input_types_.end() || expected->first != name ||
        expected->second.dtype != dtype_in_step(input) || expected->second.shape != input.shape()) {
      return false;
    }
    ++expected;
  }
  return expected == input_types_.end() && std::ranges::all_of(flags_, &Flag::Reading::holds);
}

Arrays TracedStep::run(const Arrays& inputs) {
  std::vector<Array> arguments;
  arguments.reserve(input_types_.size());
  for (const auto& [name, input] : inputs) {
    if (!enters_step(input)) continue;
    arguments.push_back(input_is_read_[arguments.size()] ? narrowed(name, input) : input);
  }
  std::vector<backend::Buffer*> buffers;
  buffers.reserve(variables_.size());
  for (const Variable& variable : variables_) buffers.push_back(&variable.state().buffer());

  std::vector<Array> outputs = strategy_.state().backend->run(*program_, arguments, buffers);
  raise_failed_checks(std::span(outputs).subspan(output_names_.size()));
  Arrays results;
  for (std::size_t i = 0; i < output_names_.size(); ++i) {
    results.set(output_names_[i], std::move(outputs[i]));
  }
  return results;
}

void TracedStep::raise_failed_checks(std::span<const Array> flags) const {
  auto flag = flags.begin();
  for (const graph::Check& check : checks_) {
    const std::int64_t position = (flag++)->values<std::int32_t>()[0];
    const Array* value = check.value >= 0 ? &*flag++ : nullptr;
    if (position == graph::Check::passed) continue;
    std::string message = check.message;
    if (const auto hole = message.find("{}"); value != nullptr && hole != std::string::npos) {
      message.replace(hole, 2,
                      value->dtype() == f32 ? fmt::format("{}", value->values()[0])
                                            : std::to_string(value->values<std::int32_t>()[0]));
    }
    const std::int64_t rows = check.shape.rank() > 0 ? check.shape[0] : 0;
    throw CheckFailure(message, check.where, position * rows / check.shape.elements(), rows);
  }
}

}  // namespace lockstep
