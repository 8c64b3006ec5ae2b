#include "strategy/reports.hpp"

#include <algorithm>
#include <sstream>

#include "core/log.hpp"
#include "strategy/summaries.hpp"

namespace lockstep {
namespace {

using Kind = graph::Output::Kind;

std::string about_step(const StepContext& context) {
  return context.epoch > 0 ? fmt::format("step {} of epoch {}: ", context.step, context.epoch) : "";
}

Error failure_of(const graph::Check& check, std::int64_t position, const Array* value,
                 const StepContext& context) {
  std::string message = check.message;
  if (const auto hole = message.find("{}"); value != nullptr && hole != std::string::npos) {
    message.replace(hole, 2,
                    value->dtype() == f32 ? fmt::format("{}", value->values()[0])
                                          : fmt::format("{:.0f}", value->item()));
  }
  const CallSite site(check.where);
  if (check.shape.rank() == 0 || check.shape[0] != context.rows) {
    return {check.kind, about_step(context) + message, check.details};
  }
  const std::int64_t row = position / check.shape.row().elements();
  ErrorDetails details = check.details;
  details.subject = context.describe_row(row);
  return {check.kind, details.subject + ": " + message, details};
}

}  // namespace

Reports::Reports(StepTrace& trace, const std::vector<std::string>& input_names,
                 const Strategy& strategy)
    : is_chief_(strategy.is_chief()),
      shown_(trace.shown),
      host_calls_(trace.host_calls),
      checks_(trace.checks) {
  std::vector<graph::Id>& outputs = trace.graph.outputs;
  for (const graph::Output& each : shown_) outputs.push_back(each.value);
  for (const graph::HostCall& call : host_calls_) outputs.push_back(call.value);
  for (const graph::Check& check : checks_) {
    outputs.push_back(check.position);
    if (check.value >= 0) outputs.push_back(check.value);
  }
  if (!state_of(strategy).options.debug_nans) return;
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

void Reports::claim_log(StepContext& context) const {
  summary::Writer::State* writer = summary::writer_in_force();
  const auto is_print = [](const graph::Output& each) { return each.kind == Kind::print; };
  if (writer == nullptr || writer->is_muted || std::ranges::all_of(shown_, is_print)) return;
  context.log_step = ++writer->step;
  if (writer->step % writer->every == 0) context.log = writer->shared_from_this();
}

void Reports::deliver(std::span<const Array> outputs, const StepContext& context) const {
  auto output = outputs.begin();
  for (const auto& [kind, label, id] : shown_) {
    const Array& value = *output++;
    if (!is_chief_) continue;
    if (kind == Kind::print) {
      std::ostringstream line;
      line << label << ": " << value;
      write_log({LogLevel::info, line.str()});
    } else if (context.log) {
      context.log->write(kind, label, context.log_step, value);
    }
  }
  for (const graph::HostCall& call : host_calls_) call.take(*output++);
  if (nan_search_) nan_search_->require_none(outputs.back(), about_step(context));
  for (const graph::Check& check : checks_) {
    const std::int64_t position = (output++)->values<std::int32_t>()[0];
    const Array* value = check.value >= 0 ? &*output++ : nullptr;
    if (position != graph::Check::passed) throw failure_of(check, position, value, context);
  }
}

}  // namespace lockstep
