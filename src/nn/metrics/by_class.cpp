// Metrics that count each class by itself.
#include <cmath>

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

/// Each row's label and its prediction, as one-hot rows.
struct OneHotRows {
  OneHotRows(const Tensor& output, const Tensor& labels) {
    const Tensor label = class_of(output, labels);
    if (output.rank() != 2) {
      fail("a score by class needs [batch, classes], but got {}.", graph::describe(output));
    }
    actual = one_hot(label, output.shape()[1]);
    predicted = one_hot(argmax(output), output.shape()[1]);
  }

  Tensor actual;
  Tensor predicted;
};

/// For each class: the hits, the rows that have it as their label, and those predicted to.
std::vector<Tensor> tally_classes(const Tensor& output, const Tensor& labels,
                                  const Tensor& weights) {
  const OneHotRows rows(output, labels);
  const Tensor column = reshape(weights, {-1, 1});
  const Tensor actual = rows.actual * column;
  return {sum(actual * rows.predicted, 0), sum(actual, 0), sum(rows.predicted * column, 0)};
}

std::vector<Tensor> tally_pairs(const Tensor& output, const Tensor& labels, const Tensor& weights) {
  const OneHotRows rows(output, labels);
  return {matmul(transpose(rows.actual * reshape(weights, {-1, 1})), rows.predicted)};
}

/// The mean of each class's hits over its `chances`, among the classes that had any.
double mean_over_classes(const std::vector<double>& hits,
                         const std::function<double(std::size_t)>& chances) {
  double total = 0;
  double present = 0;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    if (chances(i) == 0) continue;
    total += hits[i] / chances(i);
    present += 1;
  }
  return share_of(total, present);
}

double finish_macro_f1(const Metric::Sums& sums) {
  return mean_over_classes(sums[0], [&](std::size_t i) { return (sums[1][i] + sums[2][i]) / 2; });
}

double finish_macro_recall(const Metric::Sums& sums) {
  return mean_over_classes(sums[0], [&](std::size_t i) { return sums[1][i]; });
}

double finish_recall_of_all(const Metric::Sums& sums) {
  // Without labels of its own, a class has no hits either.
  return mean_over_classes(sums[0],
                           [&](std::size_t i) { return sums[1][i] > 0 ? sums[1][i] : sums[2][i]; });
}

double finish_kappa(const Metric::Sums& sums) {
  const std::vector<double>& cells = sums[0];
  const auto classes = static_cast<std::size_t>(std::llround(std::sqrt(cells.size())));
  std::vector<double> actual(classes);
  std::vector<double> predicted(classes);
  double all = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    actual[i / classes] += cells[i];
    predicted[i % classes] += cells[i];
    all += cells[i];
  }
  std::vector<double> grades(classes);
  for (std::size_t i = 1; i < classes; ++i) {
    grades[i] = grades[i - 1] + (actual[i] + predicted[i] > 0 ? 1 : 0);
  }
  double seen = 0;
  double by_chance = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const double cost = std::pow(grades[i / classes] - grades[i % classes], 2);
    seen += cost * cells[i];
    by_chance += cost * share_of(actual[i / classes] * predicted[i % classes], all);
  }
  return share_of(by_chance - seen, by_chance);
}

}  // namespace

Metric macro_recall_of_all(std::string name) {
  return {std::move(name), tally_classes, finish_recall_of_all};
}

QuadraticKappa::QuadraticKappa(std::string name)
    : Metric(std::move(name), tally_pairs, finish_kappa) {}

MacroF1::MacroF1(std::string name) : Metric(std::move(name), tally_classes, finish_macro_f1) {}

MacroRecall::MacroRecall(std::string name)
    : Metric(std::move(name), tally_classes, finish_macro_recall) {}

ConfusionMatrix::ConfusionMatrix() : Metric("confusion_matrix", tally_pairs, nullptr) {}

ConfusionMatrix::Counts ConfusionMatrix::result(Location where) const {
  const CallSite site(where);
  if (state_of<Metric>(*this).sums.empty()) return {};
  const std::int64_t classes = state_of<Metric>(*this).sums[0].shape()[0];
  const std::vector<double> cells = state_of<Metric>(*this).read()[0];
  Counts counts;
  for (auto row = cells.begin(); row != cells.end(); row += classes) {
    counts.emplace_back(row, row + classes);
  }
  return counts;
}

}  // namespace lockstep
