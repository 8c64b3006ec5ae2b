#pragma once

#include <functional>
#include <optional>

#include "backend/backend.hpp"
#include "backend/cluster.hpp"
#include "core/handles.hpp"
#include "lockstep/random.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/variable.hpp"
#include "strategy/flag.hpp"
#include "strategy/late_reports.hpp"

namespace lockstep {

struct Strategy::State {
  [[nodiscard]] bool spans_xla_hosts() const { return cluster && traits.steps_ahead > 0; }

  std::string name;
  StrategyOptions options;
  std::unique_ptr<backend::Backend> backend;
  backend::Traits traits;
  /// Null where this is the only process.
  std::shared_ptr<backend::Cluster> cluster;
  LateReports late_reports;
};

std::shared_ptr<Strategy::State> open_strategy(const std::string& name,
                                               const StrategyOptions& options);

/// The strategy of this thread's innermost scope.
std::optional<Strategy> strategy_in_scope();

/// Whether the two are interchangeable.
bool share_devices(const Strategy& a, const Strategy& b);

struct Variable::State {
  /// Whether it has a value yet. Until then its name and `random` may change.
  [[nodiscard]] bool initialized() const { return !initializer; }
  /// Gives it a home if it has none. One on other devices is an error, unless it follows.
  void settle_on(const Strategy& strategy);
  void move_to(const Strategy& strategy);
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
  /// Whether it goes wherever a step uses it, as an optimizer's or a metric's state does.
  bool follows = false;
  /// The value is in one of these two.
  std::optional<Array> on_host;
  std::unique_ptr<backend::Buffer> on_device;
};

/// A variable whose first value is made when it is needed.
Variable make_variable(std::string name, Type type, std::function<Array(Random&)> initializer,
                       VariableOptions options);

/// A variable that no optimizer touches, and that follows the steps that use it: a counter, a
/// moment, a metric's total. Given a type, it starts as zeros.
Variable make_follower(std::string name, Type type);
Variable make_follower(std::string name, const Array& initial);

}  // namespace lockstep
