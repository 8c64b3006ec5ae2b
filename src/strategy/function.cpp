#include <algorithm>
#include <chrono>

#include "core/crash_report.hpp"
#include "data/batches.hpp"
#include "strategy/function_state.hpp"
#include "strategy/ranks.hpp"

namespace lockstep {
namespace {

/// Enough for a full and a short batch in several phases of freezing.
constexpr std::size_t most_traces_kept = 16;

TracedStep& step_for(Function::State& function, const Feed& feed) {
  std::list<TracedStep>& steps = function.steps;
  const auto known =
      std::ranges::find_if(steps, [&](const TracedStep& step) { return step.serves(feed); });
  if (known != steps.end()) {
    steps.splice(steps.begin(), steps, known);
  } else {
    steps.emplace_front(function.strategy, function.body, feed, function.traces > 0);
    ++function.traces;
    if (steps.size() > most_traces_kept) steps.pop_back();
  }
  return steps.front();
}

/// Enough to trace from, where the whole batch may be too large to hold.
Feed first_row_of(const data::Batch& batch) {
  return {batch.read_part(0, static_cast<int>(batch.rows())), {batch.rows()}, batch};
}

}  // namespace

Arrays Function::State::run(const std::function<Feed()>& read) {
  TracedStep* step = nullptr;
  TracedStep::Call call;
  synchronize(strategy, [&] {
    const Phase phase("reading a batch");
    Feed feed = read();
    step = &step_for(*this, feed);
    call = step->prepare(std::move(feed));
    return call.fingerprint;
  });
  return step->run(std::move(call));
}

Arrays Function::State::run(const data::Batch& batch, std::int64_t step, int epoch) {
  note_step(epoch > 0 ? step : ++calls, epoch);
  return run([&] {
    if (steps.empty()) step_for(*this, first_row_of(batch)).require_memory();

    const auto describe_row = [batch](std::int64_t row) { return batch.describe(row); };
    const auto start = std::chrono::steady_clock::now();
    Feed feed{data::read_share(batch, own_share(strategy)),
              {batch.rows(), describe_row, step, epoch},
              rank_info(strategy).ranks > 1 ? std::optional(batch) : std::nullopt};
    seconds_reading =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return feed;
  });
}

Footprint Function::State::check(const data::Batch& batch) {
  return step_for(*this, first_row_of(batch)).footprint();
}

Function Strategy::function(StepBody body) const {
  return handle_to<Function>(
      std::make_shared<Function::State>(Function::State{*this, std::move(body)}));
}

Arrays Function::operator()(const Arrays& inputs, Location where) const {
  const CallSite site(where);
  note_step(++state_->calls, 0);
  return state_->run([&] { return Feed{inputs}; });
}

Arrays Function::operator()(const data::Batch& batch, Location where) const {
  const CallSite site(where);
  return state_->run(batch);
}

Footprint Function::check(const Arrays& inputs, Location where) const {
  const CallSite site(where);
  return step_for(*state_, Feed{inputs}).footprint();
}

int Function::traces() const { return state_->traces; }

Arrays eval(const StepBody& body, const Arrays& inputs, Location where) {
  const std::optional<Strategy> in_scope = strategy_in_scope();
  const Strategy strategy = in_scope ? *in_scope : Strategy();
  Arrays results = strategy.function(body)(inputs, where);
  strategy.wait(where);
  return results;
}

Array eval(const std::function<Tensor(const Tensor&)>& body, const Array& input, Location where) {
  const auto named = [&](const Tensors& inputs) -> Tensors { return {{"y", body(inputs["x"])}}; };
  return eval(named, {{"x", input}}, where)["y"];
}

}  // namespace lockstep
