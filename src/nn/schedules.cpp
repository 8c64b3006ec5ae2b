#include "lockstep/schedules.hpp"

#include <numbers>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {

Schedule warmup(std::int64_t steps, Location where) {
  const CallSite site(where);
  if (steps < 0) fail("a warm-up cannot last {} steps.", steps);
  return [steps](const Tensor& step) {
    return minimum((step + 1) / std::max<std::int64_t>(steps, 1), 1);
  };
}

Schedule cosine_decay(std::int64_t steps, CosineDecayOptions options, Location where) {
  const CallSite site(where);
  if (steps <= options.warmup_steps) {
    fail("cosine_decay has {} steps in all, which leaves none after {} of warm-up.", steps,
         options.warmup_steps);
  }
  if (const bool in_range = options.final_factor >= 0 && options.final_factor <= 1; !in_range) {
    fail("the final factor must be from 0 to 1, but is {}.", options.final_factor);
  }
  return [steps, options, rise = warmup(options.warmup_steps)](const Tensor& step) {
    const Tensor done = clip((step - options.warmup_steps) / (steps - options.warmup_steps), 0, 1);
    const Tensor fall = 0.5 * (1 + cos(std::numbers::pi * done));
    return rise(step) * (options.final_factor + (1 - options.final_factor) * fall);
  };
}

}  // namespace lockstep
