#include <algorithm>

#include "backend/cpu/cpu_backend.hpp"
#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/machine.hpp"
#include "strategy/state.hpp"

namespace lockstep {
namespace {

constexpr int most_threads = 1024;

/// This thread's live scopes, innermost last.
thread_local std::vector<const Scope*> scopes;

}  // namespace

Strategy::Strategy(const std::string& name, StrategyOptions options, Location where)
    : state_(std::make_shared<State>()) {
  const CallSite site(where);
  if (options.threads < 0 || options.threads > most_threads) {
    fail("cannot run on {} threads.\n  Use 1 to {}, or 0 for one on each core.", options.threads,
         most_threads);
  }
  if (name != "cpu") fail("there is no strategy \"{}\" in this build.\n  Use \"cpu\".", name);
  state_->name = name;
  state_->backend = backend::cpu::make_backend(
      {.threads = options.threads > 0 ? options.threads : available_cores()});
}

const std::string& Strategy::name() const { return state_->name; }

int Strategy::replicas() const { return state_->replicas; }

Scope Strategy::scope() const { return Scope(*this); }

Scope::Scope(Strategy strategy) : strategy_(std::move(strategy)) { scopes.push_back(this); }

Scope::~Scope() { std::erase(scopes, this); }

std::optional<Strategy> strategy_in_scope() {
  if (scopes.empty()) return std::nullopt;
  return scopes.back()->strategy();
}

}  // namespace lockstep
