#include "recipes/running.hpp"

#include <algorithm>
#include <bit>
#include <cctype>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "strategy/ranks.hpp"
#include "strategy/state.hpp"
#include "train/settings.hpp"

namespace lockstep::recipes {
namespace {

constexpr int most_replicas = 1024;

const Named<MatrixPrecision>& precisions() {
  static const Named<MatrixPrecision> all = {{"f32", MatrixPrecision::f32},
                                             {"bf16", MatrixPrecision::bf16},
                                             {"auto", MatrixPrecision::automatic},
                                             {"tf32", MatrixPrecision::tf32}};
  return all;
}

std::string name_of(MatrixPrecision precision) {
  return std::ranges::find(precisions(), precision, &Named<MatrixPrecision>::Entry::second)->first;
}

}  // namespace

void check_strategy_name(const std::string& name) {
  const std::string kind = name.substr(0, name.find(':'));
  const bool takes_count = kind == "cpu" || kind == "xla-cpu" || kind == "gpu" || kind == "tpu";
  if (name == "mpi" || name == "mpi:gpu" || name == "mpi:tpu" || name == "auto") return;
  if (!takes_count) {
    fail(ErrorKind::usage, "there is no strategy \"{}\".", name, Hint("Use {}.", strategy_names));
  }
  if (name == kind) return;
  // Which targets there are is for the back end to say.
  const auto first = static_cast<unsigned char>(name[kind.size() + 1]);
  if ((kind == "gpu" || kind == "tpu") && std::isalpha(first) != 0) return;
  const int count = as_number<int>(std::string_view(name).substr(kind.size() + 1)).value_or(0);
  if (count >= 1 && count <= most_replicas) return;
  fail(ErrorKind::usage, "\"{}\" needs a number of replicas from 1 to {}, as in {}:8.", name,
       most_replicas, kind);
}

std::vector<std::string> precision_names() { return precisions().names(); }

Precision precision_of(const Strategy& asked, const Strategy& used) {
  return {name_of(state_of(asked).options.precision), name_of(used.precision())};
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
  if (given.no_preallocate) wanted.preallocate = false;
  return Strategy(given.strategy.value_or(in_scope ? in_scope->name() : "cpu"), wanted);
}

Strategy keeping_precision(const Strategy& strategy,
                           const std::function<std::optional<Precision>()>& began_with) {
  StrategyOptions options = state_of(strategy).options;
  if (options.precision == MatrixPrecision::f32) return strategy;
  // A bit for each precision.
  std::uint8_t began = 0;
  on_chief(strategy, "the run's precision", [&] {
    const std::optional<Precision> then = began_with();
    if (!then) return;
    // Release 0.1 stored the request alone, and its CPU engine had nothing but f32.
    const bool is_engine = strategy.name().starts_with("cpu") || strategy.name() == "mpi";
    const std::string& actual = then->actual.empty() && !is_engine ? then->requested : then->actual;
    began = 1 << static_cast<int>(precisions().contains(actual) ? precisions()[actual]
                                                                : MatrixPrecision::f32);
  });
  began = all_reduce_or(strategy, began);
  if (began == 0) return strategy;
  options.precision = static_cast<MatrixPrecision>(std::countr_zero(began));
  if (options.precision == strategy.precision()) return strategy;
  Strategy kept(strategy.name(), options);
  if (kept.is_chief() && kept.precision() == options.precision) {
    log_info("The run goes on in {}, in which it began.", name_of(options.precision));
  }
  return kept;
}

}  // namespace lockstep::recipes
