#include <algorithm>

#include "core/call_site.hpp"
#include "core/crash_report.hpp"
#include "strategy/state.hpp"

namespace lockstep {
namespace {

/// This thread's live scopes, innermost last.
thread_local std::vector<const Scope*> scopes;

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is released.
Strategy::Strategy(const std::string& name, StrategyOptions options, Location where) {
  const CallSite site(where);
  state_ = open_strategy(name, options);
}

const std::string& Strategy::name() const { return state_->name; }

int Strategy::replicas() const { return state_->backend->replicas(); }

bool Strategy::is_chief() const { return !state_->cluster || state_->cluster->rank() == 0; }

MatrixPrecision Strategy::precision() const { return state_->traits.precision; }

bool Strategy::is_exact() const { return state_->options.exact; }

void Strategy::wait(Location where) const {
  const CallSite site(where);
  const Phase phase("running a step");
  state_->backend->wait();
  state_->late_reports.deliver_through();
}

std::vector<ProfileRow> Strategy::profile() const { return state_->backend->profile(); }

Scope Strategy::scope() const { return Scope(*this); }

Scope::Scope(Strategy strategy) : strategy_(std::move(strategy)) { scopes.push_back(this); }

Scope::~Scope() { std::erase(scopes, this); }

std::optional<Strategy> strategy_in_scope() {
  if (scopes.empty()) return std::nullopt;
  return scopes.back()->strategy();
}

}  // namespace lockstep
