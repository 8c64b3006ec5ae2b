#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/schedules.hpp"
#include "lockstep/variable.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// Updates variables from their gradients, by Keras's formulas. A copy is the same optimizer. Its
/// state goes to the strategy of whichever step uses it, wherever it was made.
class Optimizer {
 public:
  /// By its Keras name, in any letter case and with its defaults: "sgd", "RMSprop", "nadam".
  Optimizer(const std::string& name, Location where = Location::current());
  Optimizer(const char* name, Location where = Location::current())
      : Optimizer(std::string(name), where) {}

  /// Inside a step: updates the variables, or where the optimizer accumulates, perhaps only counts
  /// these gradients towards a later update.
  void apply_gradients(const Gradients& gradients, Location where = Location::current()) const;

  /// The rate before any schedule's factor.
  [[nodiscard]] double learning_rate(Location where = Location::current()) const;
  /// Takes effect at the next step, and compiles nothing.
  void set_learning_rate(double rate, Location where = Location::current()) const;
  /// How many updates it has made.
  [[nodiscard]] std::int64_t steps(Location where = Location::current()) const;
  /// Outside a step: exchanges the variables' values with their moving averages, if it keeps any.
  /// Call it before scoring or saving in a loop of your own, and again to go on training.
  void swap_averages(Location where = Location::current()) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Optimizer(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// Limits on the gradients of the whole batch, applied in this order. 0 is no limit.
struct Clipping {
  /// On each element.
  double value = 0;
  /// On the L2 norm of each variable's gradient.
  double norm = 0;
  /// On the L2 norm of all of them together.
  double global_norm = 0;
};

// In every optimizer's options, `accumulate` is the number of calls whose gradients are averaged,
// and then clipped, for each update. Schedules count updates.
//
// With `ema_momentum` above 0, each variable has a moving average, of which an update keeps that
// share. `fit` validates on the averages, and ends by making them the weights.

/// For `SGD`.
struct SGDOptions {
  double learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
  Schedule schedule{};
  Clipping clip{};
  int accumulate = 1;
  double ema_momentum = 0;
};

/// Gradient descent, with or without momentum.
struct SGD : Optimizer {
  explicit SGD(const SGDOptions& options = {}, Location where = Location::current());
};

/// For `RMSprop`.
struct RMSpropOptions {
  double learning_rate = 1e-3;
  /// The share of the mean square that an update keeps.
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;
  /// Divide by the gradient's deviation, and not by its root mean square.
  bool centered = false;
  Schedule schedule{};
  Clipping clip{};
  int accumulate = 1;
  double ema_momentum = 0;
};

/// Divides each gradient by its running root mean square.
struct RMSprop : Optimizer {
  explicit RMSprop(const RMSpropOptions& options = {}, Location where = Location::current());
};

/// For `Adam` and `Nadam`.
struct AdamOptions {
  double learning_rate = 1e-3;
  /// The shares of the gradient's running mean, and of its mean square, that an update keeps.
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  Schedule schedule{};
  Clipping clip{};
  int accumulate = 1;
  double ema_momentum = 0;
};

/// Steps along the gradient's running mean, over its running root mean square.
struct Adam : Optimizer {
  explicit Adam(const AdamOptions& options = {}, Location where = Location::current());
};

/// Adam with Nesterov momentum.
struct Nadam : Optimizer {
  explicit Nadam(const AdamOptions& options = {}, Location where = Location::current());
};

/// For `AdamW`.
struct AdamWOptions {
  double learning_rate = 1e-3;
  /// Each update first shrinks a variable by this share, times the learning rate.
  double weight_decay = 0.004;
  /// Variables are spared if a part of their path is one of these: `{"bias", "gamma", "beta"}`.
  std::vector<std::string> no_decay{};
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
  Schedule schedule{};
  Clipping clip{};
  int accumulate = 1;
  double ema_momentum = 0;
};

/// Adam with weight decay that does not pass through its averages.
struct AdamW : Optimizer {
  explicit AdamW(const AdamWOptions& options = {}, Location where = Location::current());
};

}  // namespace lockstep

#pragma GCC visibility pop
