#pragma once

#include <functional>
#include <optional>

#include "backend/backend.hpp"
#include "lockstep/random.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/variable.hpp"
#include "strategy/flag.hpp"

namespace lockstep {

struct Strategy::State {
  std::string name;
  int replicas = 1;
  std::unique_ptr<backend::Backend> backend;
};

/// The strategy of this thread's innermost scope.
std::optional<Strategy> strategy_in_scope();

struct Variable::State {
  /// Whether it has a value yet. Until then its name and `random` may change.
  [[nodiscard]] bool initialized() const { return !initializer; }
  /// Gives it a home if it has none. One on other devices is an error.
  void settle_on(const Strategy& strategy);
  /// Its value on its home's devices, made on first use.
  backend::Buffer& buffer();
  [[nodiscard]] Array value();
  void set_value(Array value);

  std::string name;
  Type type;
  Flag trainable{true};
  /// Runs only if the value is needed before one is set, so loading weights skips it.
  std::function<Array(Random&)> initializer;
  Random random{0};
  std::optional<Strategy> home;
  /// The value is in one of these two.
  std::optional<Array> on_host;
  std::unique_ptr<backend::Buffer> on_device;
};

/// A variable whose first value is made when it is needed.
Variable make_variable(std::string name, Type type, std::function<Array(Random&)> initializer,
                       VariableOptions options);

/// A variable of zeros that no optimizer touches: a counter, a moment, a metric's total.
Variable make_state(std::string name, Type type);

/// A variable like that, which takes no home from the scope, but from the first step that uses it.
Variable make_follower(std::string name, const Array& initial);

}  // namespace lockstep
