#pragma once

#include <cstdint>
#include <functional>

#include "lockstep/tensor.hpp"

namespace lockstep {

/// The factor on an optimizer's learning rate, from the number of steps that it has taken. Both are
/// `f32` scalars inside the step.
using Schedule = std::function<Tensor(const Tensor& step)>;

/// Rises in a line from 1 / `steps` at the first step to 1, and stays there.
Schedule warmup(std::int64_t steps, Location where = Location::current());

struct CosineDecayOptions {
  /// The first of the steps are a `warmup`.
  std::int64_t warmup_steps = 0;
  /// The factor at the end and after it.
  double final_factor = 0;
};

/// Falls along half a cosine, from 1 to its final factor when `steps` have been taken in all.
Schedule cosine_decay(std::int64_t steps, CosineDecayOptions options = {},
                      Location where = Location::current());

}  // namespace lockstep
