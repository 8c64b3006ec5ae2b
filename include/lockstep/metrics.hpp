#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/losses.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// A score over many steps. It is worked out from sums or from all rows, so it depends neither on
/// the batch size nor on the replicas. A copy is the same metric; its sums go to whichever strategy
/// updates it.
class Metric {
 public:
  /// What one batch adds to each sum. `weights` is `f32[batch]`, and 0 for a row to leave out.
  using Tally = std::function<std::vector<Tensor>(const Tensor& output, const Tensor& target,
                                                  const Tensor& weights)>;
  /// Each sum's elements, in row-major order. They keep about 48 bits, so counts stay exact.
  using Sums = std::vector<std::vector<double>>;
  /// The score, from the sums.
  using Finish = std::function<double(const Sums& sums)>;

  /// By its Keras name, in any letter case: "accuracy", "AUC", "mae".
  Metric(const std::string& name, Location where = Location::current());
  Metric(const char* name, Location where = Location::current())
      : Metric(std::string(name), where) {}
  /// Your own metric.
  Metric(std::string name, Tally tally, Finish finish);

  /// What its score is called.
  [[nodiscard]] const std::string& name() const;
  /// Inside a step: counts a batch. Without weights each row counts once.
  void update(const Tensor& output, const Tensor& target = {}, const Tensor& weights = {},
              Location where = Location::current()) const;
  /// Outside a step: the score since the last reset, or 0 if nothing has been counted.
  [[nodiscard]] double result(Location where = Location::current()) const;
  /// Outside a step: forgets what has been counted.
  void reset(Location where = Location::current()) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  std::shared_ptr<State> state_;
};

/// The mean of a scalar, or of a value for each row: of the output itself, or of what `of` makes of
/// the output and the target, as in `Mean("mae", MeanAbsoluteError())`.
struct Mean : Metric {
  explicit Mean(std::string name = "mean", const Loss& of = {});
};

// One class in a row. Labels are class numbers or one-hot; a multi-hot row makes the step fail.

/// The share of rows whose largest output is at the label. For one unit it is `BinaryAccuracy`.
struct Accuracy : Metric {
  explicit Accuracy(std::string name = "accuracy");
};

/// The share of rows in which fewer than `k` outputs exceed that at the label. Its usual name is
/// "top_K_accuracy".
struct TopKAccuracy : Metric {
  explicit TopKAccuracy(int k = 5, const std::string& name = {},
                        Location where = Location::current());
};

/// The mean F1 score of the classes that occur among the labels or the predictions.
struct MacroF1 : Metric {
  explicit MacroF1(std::string name = "macro_f1");
};

/// The mean, over the classes that occur among the labels, of the share of each that is found.
struct MacroRecall : Metric {
  explicit MacroRecall(std::string name = "macro_recall");
};

/// Cohen's kappa with quadratic weights, for classes that are grades in order. As in scikit-learn,
/// the grades are those that occur among the labels or the predictions.
struct QuadraticKappa : Metric {
  explicit QuadraticKappa(std::string name = "quadratic_kappa");
};

/// How often each class was taken for each other. It is no single score, so `compile` does not take
/// it: update it in a step of your own, or call `Model::confusion_matrix`.
class ConfusionMatrix : private Metric {
 public:
  /// By the label, and then by the prediction.
  using Counts = std::vector<std::vector<double>>;

  ConfusionMatrix();
  /// Empty if nothing has been counted.
  [[nodiscard]] Counts result(Location where = Location::current()) const;
  using Metric::reset;
  using Metric::update;
};

// A yes or no in each element. The direct result of a sigmoid or a softmax holds probabilities. Any
// other output holds logits: of a softmax if the labels are class numbers, and else of a sigmoid.

/// For `BinaryAccuracy`, `Precision` and `Recall`.
struct ThresholdOptions {
  /// A probability above this is a yes.
  double threshold = 0.5;
  /// Count this position of the last axis alone.
  std::optional<std::int64_t> class_id{};
  std::string name{};
};

/// The share of the elements that are right.
struct BinaryAccuracy : Metric {
  explicit BinaryAccuracy(const ThresholdOptions& options = {},
                          Location where = Location::current());
};

/// The share of the predicted yeses that are right.
struct Precision : Metric {
  explicit Precision(const ThresholdOptions& options = {}, Location where = Location::current());
};

/// The share of the actual yeses that are found.
struct Recall : Metric {
  explicit Recall(const ThresholdOptions& options = {}, Location where = Location::current());
};

/// For `AUC`.
struct AUCOptions {
  /// The points on the curve, at probabilities spread evenly from 0 to 1.
  int thresholds = 200;
  /// As in ThresholdOptions.
  std::optional<std::int64_t> class_id{};
  std::string name{};
};

/// The area under the ROC curve, as Keras estimates it. It warns if its thresholds are too coarse.
struct AUC : Metric {
  explicit AUC(const AUCOptions& options = {}, Location where = Location::current());
};

/// The area under the ROC curve from the order of all probabilities, which it keeps on the host.
/// Of several classes or units it is the mean over those that have both a yes and a no.
struct ExactAUC : Metric {
  explicit ExactAUC(std::string name = "auc");
};

// Quantities. Each is the mean, over the last axis, of a score for each unit.

/// The root of the mean squared error.
struct RootMeanSquaredError : Metric {
  explicit RootMeanSquaredError(std::string name = "rmse");
};

/// The share of the targets' variance that is explained.
struct R2Score : Metric {
  explicit R2Score(std::string name = "r2");
};

}  // namespace lockstep

#pragma GCC visibility pop
