#pragma once

#include "train/head.hpp"

namespace lockstep {

/// A model's loss and metrics, for each of its outputs, and their running totals.
class Scoreboard {
 public:
  Scoreboard(const Model& model, const CompileOptions& options);

  /// Inside a step: calls the model, counts the batch, and returns the mean loss with penalties.
  /// `weights` is 1 for each row that counts and 0 for padding; undefined, all rows count.
  [[nodiscard]] Tensor score(const Tensors& batch, Mode mode, const Tensor& weights = {}) const;
  /// Inside a step: counts what a user's own train step returned, in the place of `score`.
  void count_own(const Tensors& values, std::int64_t rows);
  /// What counts one result of such a step. It is made at first use.
  Metric own_metric(const std::string& name);

  [[nodiscard]] std::vector<Metric> all_metrics() const;
  [[nodiscard]] Scores results() const;
  void reset() const;

  /// Adds scores to `results` that follow from the others.
  std::function<void(Scores&)> derive;
  /// Clears whatever else `derive` reads.
  std::function<void()> clear_derived;

 private:
  [[nodiscard]] Mixed mix_input(const Tensors& batch) const;

  Layer model_;
  std::vector<std::string> inputs_;
  Mixer mix_;
  Metric total_ = Mean("loss");
  std::vector<Head> heads_;
  /// Set once a user's own step has been counted.
  std::optional<Named<Metric>> own_;
};

}  // namespace lockstep
