#pragma once

#include <memory>

#include "lockstep/schedules.hpp"
#include "lockstep/variable.hpp"

namespace lockstep {

/// Updates variables from their gradients, by Keras's formulas. A copy is the same optimizer. Its
/// state lives on the strategy of the first step that uses it, wherever it was made.
class Optimizer {
 public:
  struct State;
  explicit Optimizer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Inside a step: takes one step.
  void apply_gradients(const Gradients& gradients, Location where = Location::current()) const;

  /// The rate before any schedule's factor.
  [[nodiscard]] double learning_rate(Location where = Location::current()) const;
  /// Takes effect at the next step, and compiles nothing.
  void set_learning_rate(double rate, Location where = Location::current()) const;
  /// How many steps it has taken.
  [[nodiscard]] std::int64_t steps(Location where = Location::current()) const;

  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

struct SGDOptions {
  double learning_rate = 0.01;
  double momentum = 0;
  Schedule schedule{};
};

struct SGD : Optimizer {
  explicit SGD(const SGDOptions& options = {}, Location where = Location::current());
};

struct AdamOptions {
  double learning_rate = 1e-3;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  Schedule schedule{};
};

struct Adam : Optimizer {
  explicit Adam(const AdamOptions& options = {}, Location where = Location::current());
};

}  // namespace lockstep
