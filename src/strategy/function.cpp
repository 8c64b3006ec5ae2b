#include <algorithm>
#include <list>

#include "lockstep/data.hpp"
#include "strategy/traced_step.hpp"

namespace lockstep {

struct Function::State {
  /// Enough for a full and a short batch in several phases of freezing.
  static constexpr std::size_t most_kept = 16;

  TracedStep& step_for(const Arrays& inputs) {
    const auto known =
        std::ranges::find_if(steps, [&](const TracedStep& step) { return step.serves(inputs); });
    if (known != steps.end()) {
      steps.splice(steps.begin(), steps, known);
    } else {
      steps.emplace_front(strategy, body, inputs, traces > 0);
      ++traces;
      if (steps.size() > most_kept) steps.pop_back();
    }
    return steps.front();
  }

  Strategy strategy;
  StepBody body;
  /// The most recently used first.
  std::list<TracedStep> steps{};
  int traces = 0;
};

Function Strategy::function(StepBody body) const {
  return Function(std::make_shared<Function::State>(Function::State{*this, std::move(body)}));
}

Arrays Function::operator()(const Arrays& inputs, Location where) const {
  const CallSite site(where);
  return state_->step_for(inputs).run(inputs);
}

Arrays Function::operator()(const data::Batch& batch, Location where) const {
  const CallSite site(where);
  try {
    return (*this)(batch.read());
  } catch (const CheckFailure& failure) {
    if (failure.rows != batch.rows()) throw;
    throw failure.about(batch.describe(failure.row));
  }
}

int Function::traces() const { return state_->traces; }

Arrays eval(const StepBody& body, const Arrays& inputs, Location where) {
  const std::optional<Strategy> in_scope = strategy_in_scope();
  return (in_scope ? *in_scope : Strategy()).function(body)(inputs, where);
}

Array eval(const std::function<Tensor(const Tensor&)>& body, const Array& input, Location where) {
  const auto named = [&](const Tensors& inputs) -> Tensors { return {{"y", body(inputs["x"])}}; };
  return eval(named, {{"x", input}}, where)["y"];
}

}  // namespace lockstep
