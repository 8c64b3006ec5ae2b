#include <cmath>

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

/// For each case and unit: the probability, and the weight, which is negative for a no.
Tensor auc_rows(const Tensor& output, const Tensor& target, const Tensor& weights) {
  const BinaryCases cases = binary_cases(output, target);
  const std::int64_t units = output.rank() > 1 ? output.shape()[-1] : 1;
  const Shape shape = {output.shape()[0], -1, units, 1};
  const Tensor each = reshape(weights, {-1, 1, 1, 1});
  const Tensor both = concatenate(
      {reshape(cases.probability, shape), select(reshape(cases.is_yes, shape), each, -each)}, 3);
  // Of two rival classes, the first tells nothing more.
  return units == 2 && target.shape() != output.shape() ? slice(both, 2, 1, 2) : both;
}

/// `kept` begins with the number of units.
void keep_cases(std::vector<double>& kept, const Array& rows) {
  const std::int64_t units = rows.shape()[2];
  if (kept.empty()) kept.push_back(static_cast<double>(units));
  if (kept[0] != static_cast<double>(units)) {
    fail("ExactAUC has counted {} units before, and now gets {}.", kept[0], units,
         Hint("Use a separate metric for each output."));
  }
  for (std::span row = rows.values(); !row.empty(); row = row.subspan(2 * units)) {
    if (row[1] != 0) kept.insert(kept.end(), row.begin(), row.begin() + 2 * units);
  }
}

/// The chance that a yes is ranked above a no, with a tie as half. Nothing without both.
std::optional<double> area_of(std::vector<std::pair<double, double>> cases) {
  if (std::ranges::any_of(cases, [](const auto& each) { return std::isnan(each.first); })) {
    return NAN;
  }
  std::ranges::sort(cases);
  double area = 0;
  double yeses = 0;
  double noes = 0;
  for (auto next = cases.begin(); next != cases.end();) {
    double tied_yeses = 0;
    double tied_noes = 0;
    for (const double level = next->first; next != cases.end() && next->first == level; ++next) {
      (next->second > 0 ? tied_yeses : tied_noes) += std::abs(next->second);
    }
    area += tied_yeses * (noes + tied_noes / 2);
    yeses += tied_yeses;
    noes += tied_noes;
  }
  return yeses * noes > 0 ? std::optional(area / (yeses * noes)) : std::nullopt;
}

double finish_auc(const Metric::Sums& sums) {
  const std::vector<double>& kept = sums[0];
  const auto units = static_cast<std::size_t>(kept.empty() ? 0 : kept[0]);
  double total = 0;
  double scored = 0;
  for (std::size_t unit = 0; unit < units; ++unit) {
    std::vector<std::pair<double, double>> cases;
    for (std::size_t i = 1 + 2 * unit; i < kept.size(); i += 2 * units) {
      cases.emplace_back(kept[i], kept[i + 1]);
    }
    if (const std::optional<double> area = area_of(std::move(cases))) {
      total += *area;
      scored += 1;
    }
  }
  return share_of(total, scored);
}

}  // namespace

ExactAUC::ExactAUC(std::string name)
    : Metric(host_metric(std::move(name), {auc_rows, keep_cases}, finish_auc)) {}

}  // namespace lockstep
