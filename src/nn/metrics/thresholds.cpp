// Metrics that take a probability above a threshold for a yes.
#include <atomic>

#include "core/log.hpp"
#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/require.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

/// The sums: the first two have an element for each threshold.
enum Count : std::uint8_t { true_positives, false_positives, positives, negatives };

Metric::Tally tally_above(const std::vector<float>& thresholds,
                          std::optional<std::int64_t> class_id) {
  const Array limits({std::ssize(thresholds)}, thresholds);
  return [=](const Tensor& output, const Tensor& target, const Tensor& weights) {
    const BinaryCases cases = binary_cases(output, target);
    const auto by_row = [&](Tensor x) {
      if (class_id) {
        if (x.rank() < 2 || *class_id < 0 || *class_id >= x.shape()[-1]) {
          fail(ErrorKind::out_of_range, "the output {} has no class {}.", graph::describe(output),
               *class_id);
        }
        x = slice(x, -1, *class_id, *class_id + 1);
      }
      return reshape(x, {x.shape()[0], -1, 1});
    };
    const Tensor is_yes = by_row(cases.is_yes);
    const Tensor yes = select(is_yes, reshape(weights, {-1, 1, 1}), 0);
    const Tensor no = select(is_yes, 0, reshape(weights, {-1, 1, 1}));
    const Tensor says_yes = by_row(cases.probability) > constant(limits);
    return std::vector{sum(select(says_yes, yes, 0), {0, 1}), sum(select(says_yes, no, 0), {0, 1}),
                       sum(yes), sum(no)};
  };
}

Metric at_threshold(const ThresholdOptions& options, const char* usual_name, Metric::Finish finish,
                    Location where) {
  const CallSite site(where);
  require_share("the threshold", options.threshold);
  return {options.name.empty() ? usual_name : options.name,
          tally_above({static_cast<float>(options.threshold)}, options.class_id),
          std::move(finish)};
}

double finish_accuracy(const Metric::Sums& sums) {
  return share_of(sums[true_positives][0] + sums[negatives][0] - sums[false_positives][0],
                  sums[positives][0] + sums[negatives][0]);
}

double finish_precision(const Metric::Sums& sums) {
  return share_of(sums[true_positives][0], sums[true_positives][0] + sums[false_positives][0]);
}

double finish_recall(const Metric::Sums& sums) {
  return share_of(sums[true_positives][0], sums[positives][0]);
}

/// By trapezoids.
double area_of(const Metric::Sums& sums, std::atomic<bool>& has_warned) {
  const std::vector<double>& x = sums[false_positives];
  const std::vector<double>& y = sums[true_positives];
  const double pairs = sums[positives][0] * sums[negatives][0];
  double area = 0;
  double unordered = 0;
  for (std::size_t i = 1; i < x.size(); ++i) {
    area += (x[i - 1] - x[i]) * (y[i - 1] + y[i]) / 2;
    unordered += (x[i - 1] - x[i]) * (y[i - 1] - y[i]);
  }
  if (unordered > pairs / 4 && !has_warned.exchange(true)) {
    log_warning(
        "AUC's {} thresholds cannot order {:.0f}% of the pairs of a yes and a no, and count "
        "each as a half. {}ExactAUC orders them all.",
        x.size(), 100 * unordered / pairs, in_language("ls::", "metrics."));
  }
  return share_of(area, pairs);
}

Metric area_under_curve(const AUCOptions& options, Location where) {
  const CallSite site(where);
  const int count = options.thresholds;
  if (count < 2) fail("AUC needs two thresholds or more, but got {}.", count);
  // Every probability is above the first, and none above the last: the curve's two ends.
  std::vector<float> thresholds(count, -1);
  for (int i = 1; i < count; ++i) thresholds[i] = static_cast<float>(i / (count - 1.0));
  const auto has_warned = std::make_shared<std::atomic<bool>>(false);
  return {options.name.empty() ? "auc" : options.name, tally_above(thresholds, options.class_id),
          [has_warned](const Metric::Sums& sums) { return area_of(sums, *has_warned); }};
}

}  // namespace

BinaryAccuracy::BinaryAccuracy(const ThresholdOptions& options, Location where)
    : Metric(at_threshold(options, "binary_accuracy", finish_accuracy, where)) {}

Precision::Precision(const ThresholdOptions& options, Location where)
    : Metric(at_threshold(options, "precision", finish_precision, where)) {}

Recall::Recall(const ThresholdOptions& options, Location where)
    : Metric(at_threshold(options, "recall", finish_recall, where)) {}

AUC::AUC(const AUCOptions& options, Location where) : Metric(area_under_curve(options, where)) {}

}  // namespace lockstep
