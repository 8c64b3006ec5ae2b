#include "strategy/reports.hpp"

#include <iostream>
#include <sstream>

namespace lockstep {
namespace {

std::string about_step(const StepContext& context) {
  return context.describe_step ? context.describe_step() + ": " : "";
}

Error failure_of(const graph::Check& check, std::int64_t position, const Array* value,
                 const StepContext& context) {
  std::string message = check.message;
  if (const auto hole = message.find("{}"); value != nullptr && hole != std::string::npos) {
    message.replace(hole, 2,
                    value->dtype() == f32 ? fmt::format("{}", value->values()[0])
                                          : fmt::format("{:.0f}", value->item()));
  }
  if (check.shape.rank() == 0 || check.shape[0] != context.rows) {
    return Error(about_step(context) + message, check.where);
  }
  const std::int64_t row = position / check.shape.row().elements();
  return Error(context.describe_row(row) + ": " + message, check.where);
}

}  // namespace

Reports::Reports(StepTrace& trace, const std::vector<std::string>& input_names,
                 const Strategy& strategy)
    : is_chief_(strategy.is_chief()), prints_(trace.prints), checks_(trace.checks) {
  std::vector<graph::Id>& outputs = trace.graph.outputs;
  for (const graph::Print& print : prints_) outputs.push_back(print.value);
  for (const graph::Check& check : checks_) {
    outputs.push_back(check.position);
    if (check.value >= 0) outputs.push_back(check.value);
  }
  if (!strategy.state().options.debug_nans) return;
  std::vector<std::string> parameters;
  parameters.reserve(trace.graph.parameters.size());
  for (const std::string& name : input_names) {
    parameters.push_back(fmt::format("the input \"{}\"", name));
  }
  for (const Variable& variable : trace.variables) {
    parameters.push_back(fmt::format("the variable \"{}\"", variable.name()));
  }
  nan_search_.emplace(trace, std::move(parameters));
}

void Reports::deliver(std::span<const Array> outputs, const StepContext& context) const {
  auto output = outputs.begin();
  for (const graph::Print& print : prints_) {
    const Array& value = *output++;
    if (!is_chief_) continue;
    std::ostringstream line;
    line << print.label << ": " << value << '\n';
    std::cerr << line.str();
  }
  if (const auto nan = nan_search_ ? nan_search_->find(outputs.back()) : std::nullopt) {
    throw Error(about_step(context) + nan->first, nan->second);
  }
  for (const graph::Check& check : checks_) {
    const std::int64_t position = (output++)->values<std::int32_t>()[0];
    const Array* value = check.value >= 0 ? &*output++ : nullptr;
    if (position != graph::Check::passed) throw failure_of(check, position, value, context);
  }
}

}  // namespace lockstep
