// Metrics of a regression.
#include <cmath>

#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

/// As `[batch, cases, units]`.
Tensor by_unit(const Tensor& x) {
  return reshape(x, {x.shape()[0], -1, x.rank() > 1 ? x.shape()[-1] : 1});
}

std::vector<Tensor> tally_squares(const Tensor& output, const Tensor& target,
                                  const Tensor& weights) {
  const Tensor errors = by_unit(output - target_like(output, target));
  const Tensor each = reshape(weights, {-1, 1, 1});
  // A row that is left out may hold NaN.
  return {sum(select(each == 0, 0, square(errors) * each), {0, 1}),
          sum(weights) * errors.shape()[1]};
}

double finish_rmse(const Metric::Sums& sums) {
  double total = 0;
  for (const double squares : sums[0]) total += std::sqrt(share_of(squares, sums[1][0]));
  return total / static_cast<double>(sums[0].size());
}

/// What R2Score keeps for each unit.
enum Moment : std::uint8_t { weight, center, spread, residual, moments };

Tensor r2_rows(const Tensor& output, const Tensor& target, const Tensor& weights) {
  const Tensor predicted = by_unit(output);
  const Tensor each = broadcast_to(reshape(weights, {-1, 1, 1}), predicted.shape().with(2, 1));
  return concatenate({each, predicted, by_unit(target_like(output, target))}, 2);
}

/// By Welford's method, since the targets' mean may be far greater than their deviation.
void add_moments(std::vector<double>& kept, const Array& rows) {
  const std::int64_t width = rows.shape()[-1];
  const std::int64_t units = width / 2;
  kept.resize(units * moments);
  for (std::span row = rows.values(); !row.empty(); row = row.subspan(width)) {
    for (std::int64_t unit = 0; row[0] != 0 && unit < units; ++unit) {
      const std::span own = std::span(kept).subspan(unit * moments);
      const double actual = row[1 + units + unit];
      const double gap = actual - own[center];
      own[weight] += row[0];
      own[center] += gap * (row[0] / own[weight]);
      own[spread] += row[0] * gap * (actual - own[center]);
      own[residual] += row[0] * std::pow(actual - row[1 + unit], 2);
    }
  }
}

/// A constant target scores 1 if it is met exactly, and else 0, as in scikit-learn.
double finish_r2(const Metric::Sums& sums) {
  double total = 0;
  double units = 0;
  for (std::span own = sums[0]; !own.empty(); own = own.subspan(moments), ++units) {
    if (own[spread] != 0) {
      total += 1 - own[residual] / own[spread];
    } else if (own[weight] > 0 && own[residual] == 0) {
      total += 1;
    }
  }
  return share_of(total, units);
}

}  // namespace

RootMeanSquaredError::RootMeanSquaredError(std::string name)
    : Metric(std::move(name), tally_squares, finish_rmse) {}

R2Score::R2Score(std::string name)
    : Metric(host_metric(std::move(name), {r2_rows, add_moments}, finish_r2)) {}

}  // namespace lockstep
