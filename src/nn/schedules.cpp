#include "lockstep/schedules.hpp"

#include <numbers>

#include "core/call_site.hpp"
#include "lockstep/ops.hpp"
#include "nn/keras_names.hpp"
#include "nn/require.hpp"

namespace lockstep {
namespace {

/// Goes from `from` to `to` along half a cosine, as `done` goes from 0 to 1.
Tensor half_cosine(const Tensor& done, double from, double to) {
  return to + (from - to) * (0.5 * (1 + cos(std::numbers::pi * clip(done, 0, 1))));
}

}  // namespace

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
  require_share("the final factor", options.final_factor);
  return [steps, options, rise = warmup(options.warmup_steps)](const Tensor& step) {
    const Tensor done = (step - options.warmup_steps) / (steps - options.warmup_steps);
    return rise(step) * half_cosine(done, 1, options.final_factor);
  };
}

Schedule step_decay(const std::vector<std::int64_t>& milestones, double factor, Location where) {
  const CallSite site(where);
  require_not_negative("the factor", factor);
  for (const std::int64_t milestone : milestones) {
    if (milestone < 0) fail("a milestone cannot be at step {}.", milestone);
  }
  return [milestones, factor](const Tensor& step) {
    Tensor result = full(step.shape(), 1);
    for (const std::int64_t milestone : milestones) {
      result = select(step >= milestone, result * factor, result);
    }
    return result;
  };
}

Schedule exponential_decay(std::int64_t period, double rate, ExponentialDecayOptions options,
                           Location where) {
  const CallSite site(where);
  if (period < 1) fail("a period of decay cannot last {} steps.", period);
  if (options.hold_steps < 0) fail("the rate cannot be held for {} steps.", options.hold_steps);
  require_share("the rate of decay", rate);
  require_share("the final factor", options.final_factor);
  return [period, rate, options, rise = warmup(options.warmup_steps)](const Tensor& step) {
    const Tensor since = maximum(step - (options.warmup_steps + options.hold_steps), 0);
    // The half step keeps a quotient that is rounded down from missing a whole period.
    const Tensor periods = options.staircase ? floor((since + 0.5) / period) : since / period;
    return rise(step) * (options.final_factor + (1 - options.final_factor) * pow(rate, periods));
  };
}

Schedule one_cycle(std::int64_t steps, OneCycleOptions options, Location where) {
  const CallSite site(where);
  if (steps < 1) fail("a cycle cannot last {} steps.", steps);
  require_positive("the share that rises", options.rise);
  require_below_one("the share that rises", options.rise);
  require_share("the initial factor", options.initial_factor);
  require_share("the final factor", options.final_factor);
  return [steps, options](const Tensor& step) {
    const double peak = options.rise * static_cast<double>(steps);
    const Tensor fallen = (step - peak) / (static_cast<double>(steps) - peak);
    return select(step < peak, half_cosine(step / peak, options.initial_factor, 1),
                  half_cosine(fallen, 1, options.final_factor));
  };
}

Schedule schedule_named(const std::string& name, std::int64_t steps, Location where) {
  const CallSite site(where);
  if (steps < 1) fail("a schedule cannot last {} steps.", steps);
  const Schedule stairs = step_decay({(steps + 1) / 2, (3 * steps + 3) / 4});
  const Named<Schedule> all = {
      {"constant", warmup(0)},
      {"cosine_decay", cosine_decay(steps, {.warmup_steps = steps / 10})},
      {"exponential_decay", exponential_decay(steps, 0.01, {.warmup_steps = steps / 10})},
      {"one_cycle", one_cycle(steps)},
      {"step_decay", stairs},
      {"piecewise_constant_decay", stairs}};
  return find_by_name("schedule", name, all).second;
}

}  // namespace lockstep
