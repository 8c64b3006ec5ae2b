#include "recipes/running.hpp"

#include <algorithm>
#include <bit>

#include "backend/cpu/cpu_backend.hpp"
#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/names.hpp"
#include "recipes/options.hpp"
#include "strategy/ranks.hpp"
#include "strategy/state.hpp"
#include "train/settings.hpp"

namespace lockstep::recipes {
namespace {

const Named<MatrixPrecision>& precisions() {
  static const Named<MatrixPrecision> all = {{"f32", MatrixPrecision::f32},
                                             {"bf16", MatrixPrecision::bf16},
                                             {"auto", MatrixPrecision::automatic},
                                             {"tf32", MatrixPrecision::tf32}};
  return all;
}

std::string name_of(MatrixPrecision precision) { return name_in(precisions(), precision); }

bool is_cpu_engine(const Strategy& strategy) {
  return !state_of(strategy).traits.instruction_set.empty();
}

MatrixPrecision precision_to_keep(const Strategy& strategy, const Precision& then) {
  // Any other request is refused, later and by name.
  if (state_of(strategy).options.precision == MatrixPrecision::f32) return MatrixPrecision::f32;
  // Release 0.1 stored the request alone, and its CPU engine had nothing but f32.
  const std::string& actual =
      then.actual.empty() && !is_cpu_engine(strategy) ? then.requested : then.actual;
  return precisions().contains(actual) ? precisions()[actual] : MatrixPrecision::f32;
}

/// For a run that began exact on the instruction set `then`, or not exact if that is empty.
bool stays_exact(const Strategy& strategy, const std::string& then) {
  if (then.empty()) {
    if (strategy.is_exact()) log_warning("The run was not exact so far, and goes on as it was.");
    return false;
  }
  if (!is_cpu_engine(strategy)) {
    fail(ErrorKind::usage, "the run is exact, which \"{}\" cannot be.", strategy.name(),
         Hint("Go on with cpu, cpu:N or mpi."));
  }
  const std::string& now = state_of(strategy).traits.instruction_set;
  if (now == then) {
    if (!strategy.is_exact()) log_info("The run goes on in exact mode, in which it began.");
    return true;
  }
  if (backend::cpu::processor_has(then)) {
    fail(ErrorKind::usage, "the run is exact on the instruction set {}, and this process uses {}.",
         then, now, Hint("Set LOCKSTEP_MAX_ISA={} to go on with the same bits.", then));
  }
  log_warning(
      "The run was exact on {}, which this processor lacks. It goes on, and is no longer exact.",
      then);
  return false;
}

}  // namespace

std::vector<std::string> precision_names() { return precisions().names(); }

Precision precision_of(const Strategy& asked, const Strategy& used) {
  return {name_of(state_of(asked).options.precision), name_of(used.precision()),
          used.is_exact() ? state_of(used).traits.instruction_set : ""};
}

void require_resumable(const std::string& work, const Precision& then, const Precision& now) {
  // By the request, since `auto` may mean something else on another machine.
  const std::string option = OptionName("precision").text;
  require_same_settings(work, {{option, then.requested}}, {{option, now.requested}});
}

Strategy make_strategy(const RunningOptions& options, Location where) {
  const CallSite site(where);
  const RunningOptions given = validated(Options{.running = options}).running;
  const std::optional<Strategy> in_scope = strategy_in_scope();
  if (in_scope && given == RunningOptions()) return *in_scope;

  StrategyOptions wanted = in_scope ? state_of(*in_scope).options : StrategyOptions();
  if (given.threads) wanted.threads = *given.threads;
  if (given.precision) wanted.precision = precisions()[*given.precision];
  if (given.profile) wanted.profile = true;
  if (given.deterministic) wanted.deterministic = true;
  if (!given.visible_devices.empty()) wanted.visible_devices = given.visible_devices;
  if (given.memory_fraction) wanted.memory_fraction = *given.memory_fraction;
  if (given.preallocate) wanted.preallocate = *given.preallocate;
  if (given.exact) wanted.exact = true;
  return Strategy(given.strategy.value_or(in_scope ? in_scope->name() : "cpu"), wanted);
}

Strategy keeping_precision(const Strategy& strategy,
                           const std::function<std::optional<Precision>()>& began_with) {
  std::optional<Precision> then;
  on_chief(strategy, "the run's precision", [&] { then = began_with(); });
  if (!on_any_rank(strategy, then.has_value())) return strategy;
  // Only the chief knows, so the others learn a bit for each precision.
  const int bit = then ? 1 << static_cast<int>(precision_to_keep(strategy, *then)) : 0;
  const auto precision =
      static_cast<MatrixPrecision>(std::countr_zero(all_reduce_or(strategy, bit)));

  StrategyOptions options = state_of(strategy).options;
  Strategy kept = strategy;
  if (precision != strategy.precision()) {
    options.precision = precision;
    kept = Strategy(strategy.name(), options);
    if (then && kept.precision() == precision) {
      log_info("The run goes on in {}, in which it began.", name_of(precision));
    }
  }
  bool is_exact = false;
  on_chief(strategy, "the run's mode",
           [&] { is_exact = then && stays_exact(kept, then->exact_on); });
  options.exact = on_any_rank(strategy, is_exact);
  return options.exact == kept.is_exact() ? kept : Strategy(strategy.name(), options);
}

}  // namespace lockstep::recipes
