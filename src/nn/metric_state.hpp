#pragma once

#include "core/handles.hpp"
#include "lockstep/metrics.hpp"
#include "lockstep/variable.hpp"

namespace lockstep {

struct Metric::State {
  /// For a score that sums in `f32` cannot give exactly: what a batch sends to the host, as
  /// `f32[batch, ...]`, and how that is added to `kept`.
  struct OnHost {
    std::function<Tensor(const Tensor& output, const Tensor& target, const Tensor& weights)> rows;
    std::function<void(std::vector<double>& kept, const Array& rows)> add;
  };

  /// The sums on the host, or `kept` alone. Empty if nothing has been counted.
  [[nodiscard]] Sums read() const;
  /// Brings `kept` up to date with the steps that are under way.
  void wait() const;

  std::string name;
  Tally tally;
  Finish finish;
  /// Two for each sum: its value in f32, and what rounding has taken from that. They are made at
  /// the first update, when their shapes are known.
  std::vector<Variable> sums{};
  std::optional<OnHost> on_host{};
  std::vector<double> kept{};
  /// Whether a model's sample weights pass it by.
  bool is_unweighted = false;
  /// For a metric whose `tally` keeps totals of its own: what clears them.
  std::function<void()> clear_own{};
};

/// A metric of the same kind that has counted nothing.
inline Metric fresh_copy(const Metric& metric, std::string name) {
  Metric copy(std::move(name), state_of(metric).tally, state_of(metric).finish);
  state_of(copy).on_host = state_of(metric).on_host;
  state_of(copy).is_unweighted = state_of(metric).is_unweighted;
  state_of(copy).clear_own = state_of(metric).clear_own;
  return copy;
}

/// `finish` gets what `on_host` has kept as its only sum.
Metric host_metric(std::string name, Metric::State::OnHost on_host, Metric::Finish finish);

/// scikit-learn's macro recall. Unlike in MacroRecall, a class that is only predicted counts as 0.
Metric macro_recall_of_all(std::string name);

/// A score with nothing to divide by is 0.
inline double share_of(double part, double whole) { return whole == 0 ? 0 : part / whole; }

}  // namespace lockstep
