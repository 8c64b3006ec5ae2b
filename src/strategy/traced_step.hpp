#pragma once

#include "strategy/step_trace.hpp"

namespace lockstep {

/// What `check` throws.
class CheckFailure : public Error {
 public:
  CheckFailure(const std::string& message, Location where, std::int64_t row, std::int64_t rows)
      : Error(message, where), where(where), row(row), rows(rows) {}

  /// The same error, as one about a named example or step.
  [[nodiscard]] Error about(const std::string& subject) const {
    return Error(subject + ": " + message(), where);
  }

  Location where;
  /// The first place on the condition's first axis at which it was false, and that axis's size.
  /// Both are 0 for a scalar.
  std::int64_t row;
  std::int64_t rows;
};

/// A step's body, traced and compiled for inputs of one set of names and types.
class TracedStep {
 public:
  TracedStep(const Strategy& strategy, const StepBody& body, const Arrays& inputs, bool is_retrace);

  /// Whether tracing again, for these inputs, would give the same graph.
  [[nodiscard]] bool serves(const Arrays& inputs) const;
  Arrays run(const Arrays& inputs);

 private:
  void trace(StepTrace& trace, const StepBody& body, const Arrays& inputs);
  void raise_failed_checks(std::span<const Array> flags) const;

  Strategy strategy_;
  Named<Type> input_types_;
  std::vector<bool> input_is_read_;
  std::vector<std::string> output_names_;
  std::vector<Variable> variables_;
  std::vector<Flag::Reading> flags_;
  std::vector<graph::Check> checks_;
  std::shared_ptr<backend::Program> program_;
};

}  // namespace lockstep
