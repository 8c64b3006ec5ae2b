#include "strategy/traced_step.hpp"

#include <algorithm>

#include "core/crash_report.hpp"
#include "core/late_elements.hpp"
#include "graph/passes/split.hpp"
#include "strategy/compile.hpp"

namespace lockstep {
namespace {

Array narrowed(const std::string& name, const Array& input) {
  try {
    return input.dtype() == i64 ? input.cast(i32) : input;
  } catch (const Error& error) {
    fail_from(error, "in the input \"{}\", {}", name, error.problem(),
              Hint("A step holds integers in 32 bits."));
  }
}

/// The rows of the largest input.
std::int64_t batch_size_of(const Named<Type>& inputs) {
  std::pair<std::size_t, std::int64_t> largest{0, 1};
  for (const auto& [name, type] : inputs) {
    if (type.shape.rank() > 0) largest = std::max(largest, {type.byte_size(), type.shape[0]});
  }
  return largest.second;
}

/// A result that, when it is read, first has its step's reports delivered.
Array after_reports(const Strategy& strategy, std::int64_t step, const Array& result) {
  return LateElements::make_array(type_of(result), [=](std::span<std::byte> into) {
    state_of(strategy).late_reports.deliver_through(step);
    std::ranges::copy(result.memory(), into.begin());
  });
}

}  // namespace

TracedStep::TracedStep(const Strategy& strategy, const StepBody& body, const Feed& feed,
                       bool is_retrace)
    : strategy_(strategy) {
  const Phase phase("compiling a step");
  const auto step = std::make_shared<StepTrace>();
  step->is_retrace = is_retrace;
  trace(*step, body, feed);
  variables_ = std::move(step->variables);
  flags_ = std::move(step->flags);

  replication_ = replication_for(strategy, batch_size_of(input_types_));
  graph_ = graph::split(lockstep::prepare(step->graph, strategy.precision()), replication_);
  const graph::Graph& graph = graph_;
  input_is_read_.assign(graph.inputs, false);
  for (const graph::Node& node : graph.nodes) {
    if (graph.is_input(node)) {
      input_is_read_[node.get<graph::attr::Parameter>().index] = true;
    } else if (node.op == graph::Op::all_reduce || node.op == graph::Op::all_gather) {
      ++footprint_.collectives;
      footprint_.collective_bytes += static_cast<std::int64_t>(node.type.byte_size());
    }
  }
  if (state_of(strategy).cluster) program_hash_ = hash_of(graph::fingerprint(graph));
  // Hosts wait for one another in XLA's compiler, so they go there only once all have got this far.
  if (!state_of(strategy).spans_xla_hosts()) program();
}

backend::Program& TracedStep::program() {
  if (!program_) {
    const Phase phase("compiling a step");
    program_ = compile(graph_, strategy_);
    graph_ = {};
  }
  return *program_;
}

void TracedStep::trace(StepTrace& trace, const StepBody& body, const Feed& feed) {
  const Phase phase("tracing a step");
  const StepTrace::Activation activation(trace);
  const Scope scope = strategy_.scope();
  Tensors tensors;
  for (const auto& [name, input] : feed.arrays) {
    if (!feed.enters_step(input)) continue;
    input_types_.set(name, feed.type_in_step(input));
    tensors.set(name, trace.add_parameter(input_types_[name]));
  }
  trace.graph.inputs = static_cast<int>(tensors.size());
  for (const auto& [name, output] : body(tensors)) {
    if (!output.defined()) fail("the step's result \"{}\" has no value.", name);
    output_names_.push_back(name);
    trace.graph.outputs.push_back(trace.id_of(output));
  }
  trace.add_updates();
  reports_ = std::make_shared<Reports>(trace, tensors.names(), strategy_);
}

bool TracedStep::serves(const Feed& feed) const {
  auto expected = input_types_.begin();
  for (const auto& [name, input] : feed.arrays) {
    if (!feed.enters_step(input)) continue;
    if (expected == input_types_.end() || expected->first != name ||
        expected->second != feed.type_in_step(input)) {
      return false;
    }
    ++expected;
  }
  return expected == input_types_.end() && std::ranges::all_of(flags_, &Flag::Reading::holds);
}

/// The rows of this process's replicas, with zeros for those past the end of the batch.
Array TracedStep::argument(const Feed& feed, const std::string& name, const Array& input) const {
  const int replicas = strategy_.replicas();
  if ((replicas == 1 && !strategy_.is_exact()) || input.shape().rank() == 0)
    return narrowed(name, input);
  const auto [rank, ranks] = rank_info(strategy_);
  const std::int64_t rows = input_types_[name].shape[0];
  const std::int64_t wanted = replication_.rows_per_replica(rows) * (replicas / ranks);
  const Array own = narrowed(name, feed.share_of ? input
                                                 : input.rows(std::min(rank * wanted, rows),
                                                              std::min((rank + 1) * wanted, rows)));
  const std::int64_t missing = wanted - own.shape()[0];
  return missing == 0 ? own : concatenate({own, Array(own.dtype(), own.shape().with(0, missing))});
}

/// Ranks hold different rows of a batch. So they compare where its ends came from, and at a step's
/// first run what its first example holds.
Fingerprint TracedStep::fingerprint_for(const Feed& feed) const {
  Fingerprint fingerprint{.program = program_hash_};
  Arrays common = feed.arrays;
  if (const std::optional<data::Batch>& batch = feed.share_of) {
    fingerprint.data = hash_of(batch->describe(0), hash_of(batch->describe(batch->rows() - 1)));
    common = has_run_ ? Arrays{} : batch->read_part(0, static_cast<int>(batch->rows()));
  }
  for (const auto& [name, input] : common) fingerprint.data = hash_of(input, fingerprint.data);
  for (const Variable& variable : variables_) {
    if (state_of(variable).on_device) continue;
    fingerprint.variables = hash_of(state_of(variable).value(), fingerprint.variables);
  }
  return fingerprint;
}

TracedStep::Call TracedStep::prepare(Feed feed) {
  if (!has_run_) require_memory();
  Call call;
  call.inputs.reserve(input_types_.size());
  for (const auto& [name, input] : feed.arrays) {
    if (!feed.enters_step(input)) continue;
    call.inputs.push_back(input_is_read_[call.inputs.size()] ? argument(feed, name, input) : input);
  }
  // Weights first: if one of them is elsewhere, its optimizer has then not moved.
  for (const bool follows : {false, true}) {
    for (const Variable& variable : variables_) {
      if (state_of(variable).follows == follows) state_of(variable).settle_on(strategy_);
    }
  }
  if (state_of(strategy_).cluster) call.fingerprint = fingerprint_for(feed);
  call.variables.reserve(variables_.size());
  for (const Variable& variable : variables_)
    call.variables.push_back(&state_of(variable).buffer());
  call.context = std::move(feed.context);
  return call;
}

Arrays TracedStep::run(Call call) {
  const Phase phase("running a step");
  has_run_ = true;
  reports_->claim_log(call.context);
  Strategy::State& strategy = state_of(strategy_);
  std::vector<Array> outputs = strategy.backend->run(program(), call.inputs, call.variables);
  const std::span<const Array> reported = std::span(outputs).subspan(output_names_.size());
  if (strategy.traits.steps_ahead == 0) {
    reports_->deliver(reported, call.context);
  } else {
    const std::int64_t step = strategy.late_reports.add(
        reports_, {reported.begin(), reported.end()}, std::move(call.context));
    strategy.late_reports.deliver_through(step - strategy.traits.steps_ahead);
    for (Array& result : std::span(outputs).first(output_names_.size())) {
      result = after_reports(strategy_, step, result);
    }
  }
  Arrays results;
  for (std::size_t i = 0; i < output_names_.size(); ++i) {
    results.set(output_names_[i], std::move(outputs[i]));
  }
  return results;
}

Footprint TracedStep::footprint() {
  Footprint result = footprint_;
  result.bytes_per_device = program().bytes_per_device();
  result.capacity_bytes = state_of(strategy_).traits.device_bytes;
  return result;
}

// An accelerator reports its own lack of memory. The host's would end the process without a word.
void TracedStep::require_memory() const {
  const backend::Traits& traits = state_of(strategy_).traits;
  if (!traits.uses_host_memory) return;
  double inputs = 0;
  std::int64_t rows = 0;
  for (const auto& [name, type] : input_types_) {
    inputs += static_cast<double>(type.byte_size());
    if (type.shape.rank() > 0) rows = std::max(rows, type.shape[0]);
  }
  // Besides the step's own, the input pipeline holds about three batches.
  const double needed =
      static_cast<double>(program_->bytes_per_device()) + 3 * inputs / strategy_.replicas();
  const auto limit = static_cast<double>(traits.device_bytes);
  if (needed <= limit) return;

  // The variables, and room for their gradients, do not shrink with the batch. A tenth is left for
  // the rest of the process.
  double fixed = 0;
  for (const Variable& variable : variables_) {
    fixed +=
        static_cast<double>(state_of(variable).type.byte_size()) * (variable.trainable() ? 2 : 1);
  }
  const std::int64_t own_rows = replication_.rows_per_replica(rows);
  const double share = needed > fixed ? (0.9 * limit - fixed) / (needed - fixed) : 0;
  const std::int64_t fitting =
      static_cast<std::int64_t>(share * static_cast<double>(own_rows)) * strategy_.replicas();
  fail(ErrorKind::out_of_memory, "a step needs {:.1f} GB of memory{}, and there are {:.1f} GB.",
       needed / 1e9, strategy_.replicas() > 1 ? " for each replica" : "", limit / 1e9,
       fitting > 0 ? Hint("Use a batch of at most {}, or smaller images.", fitting)
                   : Hint("No batch size fits: use smaller images or a smaller model."));
}

}  // namespace lockstep
