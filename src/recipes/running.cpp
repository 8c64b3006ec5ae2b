#include "recipes/running.hpp"

#include <algorithm>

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
                                             {"auto", MatrixPrecision::automatic}};
  return all;
}

std::string name_of(MatrixPrecision precision) {
  return std::ranges::find(precisions(), precision, &Named<MatrixPrecision>::Entry::second)->first;
}

}  // namespace

void check_strategy_name(const std::string& name) {
  const std::string kind = name.substr(0, name.find(':'));
  const bool takes_count = kind == "cpu" || kind == "xla-cpu" || kind == "gpu" || kind == "tpu";
  if (!takes_count && name != "mpi" && name != "auto") {
    fail(ErrorKind::usage, "there is no strategy \"{}\".", name, Hint("Use {}.", strategy_names));
  }
  // Which kinds of TPU there are is for its compiler to say.
  if (name == kind || name.starts_with("tpu:v")) return;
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
  const auto [name, threads, precision, profile] = validated(Options{.running = options}).running;
  const std::optional<Strategy> in_scope = strategy_in_scope();
  if (in_scope && !name && !threads && !precision && !profile) return *in_scope;

  StrategyOptions wanted = in_scope ? state_of(*in_scope).options : StrategyOptions();
  if (threads) wanted.threads = *threads;
  if (precision) wanted.precision = precisions()[*precision];
  if (profile) wanted.profile = true;
  return Strategy(name.value_or(in_scope ? in_scope->name() : "cpu"), wanted);
}

Strategy keeping_precision(const Strategy& strategy,
                           const std::function<std::optional<Precision>()>& began_with) {
  StrategyOptions options = state_of(strategy).options;
  if (options.precision == MatrixPrecision::f32) return strategy;
  bool was_f32 = false;
  bool was_bf16 = false;
  on_chief(strategy, "the run's precision", [&] {
    const std::optional<Precision> then = began_with();
    if (!then) return;
    // Release 0.1 stored the request alone, and its CPU engine had nothing but f32.
    const bool is_engine = strategy.name().starts_with("cpu") || strategy.name() == "mpi";
    const std::string& actual = then->actual.empty() && !is_engine ? then->requested : then->actual;
    was_bf16 = actual == name_of(MatrixPrecision::bf16);
    was_f32 = !was_bf16;
  });
  const bool is_bf16 = strategy.precision() == MatrixPrecision::bf16;
  if (!on_any_rank(strategy, is_bf16 ? was_f32 : was_bf16)) return strategy;
  options.precision = is_bf16 ? MatrixPrecision::f32 : MatrixPrecision::bf16;
  if (strategy.is_chief())
    log_info("The run goes on in {}, in which it began.", name_of(options.precision));
  return Strategy(strategy.name(), options);
}

}  // namespace lockstep::recipes
