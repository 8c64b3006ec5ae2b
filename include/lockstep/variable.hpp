#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

class Strategy;

/// For `Variable`.
struct VariableOptions {
  /// Only an `f32` variable can be trained; for others this is passed over.
  bool trainable = true;
};

/// Named state that lives between steps. A copy is another handle to the same state.
///
/// It lives on the strategy whose scope it was made in, or else on the first that uses it.
class Variable {
 public:
  /// `name` is for messages. The dtype and shape are those of `initial`, for good.
  Variable(std::string name, const Array& initial, VariableOptions options = {},
           Location where = Location::current());

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] bool trainable() const;
  /// Takes effect at the next step.
  void set_trainable(bool trainable) const;

  /// Inside a step: the value, with this step's earlier writes. Ops call this by themselves.
  [[nodiscard]] Tensor read(Location where = Location::current()) const;
  /// Inside a step: writes a value of the same dtype and shape, or a number.
  void assign(const Operand& value) const;

  /// Outside a step: the value on the host.
  [[nodiscard]] Array value(Location where = Location::current()) const;
  /// Outside a step: replaces the value. Nothing is compiled again.
  void set_value(const Array& value, Location where = Location::current()) const;
  /// Outside a step: takes the variable, with its value, to another strategy.
  void move_to(const Strategy& strategy, Location where = Location::current()) const;

  /// Whether both are handles to one variable.
  [[nodiscard]] bool is(const Variable& other) const { return state_ == other.state_; }

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Variable(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// A loss's gradient with respect to one variable, of that variable's shape.
struct Gradient {
  Variable variable;
  Tensor value;
};
/// What `gradients` gives, and `Optimizer::apply_gradients` takes.
using Gradients = std::vector<Gradient>;

/// The gradients of a scalar `f32` loss. Variables that it does not depend on are left out.
Gradients gradients(const Tensor& loss, const std::vector<Variable>& variables,
                    Location where = Location::current());

/// The gradient of a scalar `f32` loss with respect to a tensor: zeros if it does not depend on it.
Tensor gradient(const Tensor& loss, const Tensor& x, Location where = Location::current());

/// Keys for the random ops, new at each use in each step and the same in every rerun.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed = 0);

  /// Inside a step: the next key.
  [[nodiscard]] Tensor next_key(Location where = Location::current()) const;
  /// Outside a step: starts again from a seed. Nothing is compiled again.
  void reset(std::uint64_t seed, Location where = Location::current()) const;
  /// The seed, and the number of keys drawn.
  [[nodiscard]] std::vector<Variable> variables() const { return {seed_, uses_}; }

 private:
  Variable seed_;
  Variable uses_;
};

}  // namespace lockstep

#pragma GCC visibility pop
