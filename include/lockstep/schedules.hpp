#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// The factor on an optimizer's learning rate, from the number of steps that it has taken. Both are
/// `f32` scalars inside the step.
using Schedule = std::function<Tensor(const Tensor& step)>;

/// Rises in a line from 1 / `steps` at the first step to 1, and stays there.
Schedule warmup(std::int64_t steps, Location where = Location::current());

/// Starts at 1, and is multiplied by `factor` once each of these numbers of steps has been taken.
Schedule step_decay(const std::vector<std::int64_t>& milestones, double factor = 0.1,
                    Location where = Location::current());

/// For `cosine_decay`.
struct CosineDecayOptions {
  /// The first of the steps are a `warmup`.
  std::int64_t warmup_steps = 0;
  /// The factor at the end and after it.
  double final_factor = 0;
};

/// Falls along half a cosine, from 1 to its final factor when `steps` have been taken in all.
Schedule cosine_decay(std::int64_t steps, CosineDecayOptions options = {},
                      Location where = Location::current());

/// For `exponential_decay`.
struct ExponentialDecayOptions {
  /// Before the decay come a `warmup`, and then steps that stay at 1.
  std::int64_t warmup_steps = 0;
  std::int64_t hold_steps = 0;
  /// The factor that it tends to.
  double final_factor = 0;
  /// Fall only at the end of each period.
  bool staircase = false;
};

/// In every `period` steps, the distance to the final factor is multiplied by `rate`.
Schedule exponential_decay(std::int64_t period, double rate, ExponentialDecayOptions options = {},
                           Location where = Location::current());

/// For `one_cycle`.
struct OneCycleOptions {
  /// The share of the steps that it rises for.
  double rise = 0.3;
  /// The factors at the first step, and at the end and after it.
  double initial_factor = 0.04;
  double final_factor = 0;
};

/// Rises to 1 along half a cosine, and falls along another until `steps` have been taken in all.
Schedule one_cycle(std::int64_t steps, OneCycleOptions options = {},
                   Location where = Location::current());

/// By its name here or in Keras, in any letter case, with usual settings for a run of `steps`.
Schedule schedule_named(const std::string& name, std::int64_t steps,
                        Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
