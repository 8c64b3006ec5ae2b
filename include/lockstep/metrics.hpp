#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/tensor.hpp"

namespace lockstep {

/// A score over many steps. It is worked out from sums, so it depends neither on the batch size nor
/// on the replicas. A copy is the same metric; its sums go to whichever strategy updates it.
class Metric {
 public:
  /// What one batch adds to each sum. `weights` is `f32[batch]`, and 0 for a row to leave out.
  using Tally = std::function<std::vector<Tensor>(const Tensor& output, const Tensor& target,
                                                  const Tensor& weights)>;
  /// The score, from the sums.
  using Finish = std::function<double(const std::vector<Array>& sums)>;

  struct State;
  Metric(std::string name, Tally tally, Finish finish);

  [[nodiscard]] const std::string& name() const;
  /// Inside a step: counts a batch. Without weights each row counts once.
  void update(const Tensor& output, const Tensor& target = {}, const Tensor& weights = {},
              Location where = Location::current()) const;
  /// Outside a step: the score since the last reset, or 0 if nothing has been counted.
  [[nodiscard]] double result(Location where = Location::current()) const;
  void reset(Location where = Location::current()) const;

  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

/// The mean of a scalar, or of a value for each row. It takes no target.
struct Mean : Metric {
  explicit Mean(std::string name = "mean");
};

/// The share of rows whose largest output is at the label. Labels are class numbers or one-hot.
struct Accuracy : Metric {
  explicit Accuracy(std::string name = "accuracy");
};

/// The mean F1 score of the classes that occur among the labels or the predictions.
struct MacroF1 : Metric {
  explicit MacroF1(std::string name = "macro_f1");
};

/// The mean, over the classes that occur among the labels, of the share of each that is found.
struct MacroRecall : Metric {
  explicit MacroRecall(std::string name = "macro_recall");
};

}  // namespace lockstep
