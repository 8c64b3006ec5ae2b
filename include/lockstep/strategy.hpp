#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lockstep/tensor.hpp"

namespace lockstep {

namespace data {
class Batch;
}

/// The body of a step, written for the whole batch as if there were one device.
using StepBody = std::function<Tensors(const Tensors& inputs)>;

/// A step. Its body is traced and compiled at the first call, and again only for inputs of other
/// shapes or when something has been frozen or unfrozen. So C++ values that it captures are
/// constants: what changes between calls must be an input or a Variable.
class Function {
 public:
  struct State;
  explicit Function(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Runs the step, and returns its results for the whole batch. `i64` inputs arrive as `i32`, and
  /// `bytes` inputs are left out. Under MPI every rank makes the same call: with the same arrays, or
  /// with the same batch, of which it decodes only its own rows.
  Arrays operator()(const Arrays& inputs = {}, Location where = Location::current()) const;
  Arrays operator()(const data::Batch& batch, Location where = Location::current()) const;

  /// How often the body has been traced.
  [[nodiscard]] int traces() const;

  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

struct StrategyOptions {
  /// Compute threads on a CPU; 0 is one for each core that the process may use.
  int threads = 0;
  /// Makes a step that returns or stores NaN fail, naming the first op on the way there that gave
  /// one. It looks at every value, so steps are several times slower.
  bool debug_nans = false;
};

class Scope;

/// Where variables live and steps run. A copy is another handle to the same strategy.
class Strategy {
 public:
  struct State;
  /// `name` is "cpu"; "cpu:N" for N replicas in this process; or "mpi" for a replica on each rank.
  /// Devices that are not there are an error.
  explicit Strategy(const std::string& name = "cpu", StrategyOptions options = {},
                    Location where = Location::current());

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] int replicas() const;
  /// True in one process alone: the one that should print, and write files of your own.
  [[nodiscard]] bool is_chief() const;

  /// While the result lives, variables and models made on this thread live on this strategy.
  [[nodiscard]] Scope scope() const;
  [[nodiscard]] Function function(StepBody body) const;

  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

/// See `Strategy::scope`. Scopes nest, and the innermost counts.
class Scope {
 public:
  explicit Scope(Strategy strategy);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  [[nodiscard]] const Strategy& strategy() const { return strategy_; }

 private:
  Strategy strategy_;
};

/// Traces `body` and runs it once, for a look: on the strategy in scope, or else on the CPU.
Arrays eval(const StepBody& body, const Arrays& inputs = {}, Location where = Location::current());
Array eval(const std::function<Tensor(const Tensor&)>& body, const Array& input,
           Location where = Location::current());

}  // namespace lockstep
