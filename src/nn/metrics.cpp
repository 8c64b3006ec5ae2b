#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep {
namespace {

std::vector<Tensor> weighted_total(const Tensor& values, const Tensor& weights) {
  // A row that is left out may hold NaN.
  return {sum(select(weights == 0, 0, mean_of_each_row(cast(values, f32)) * weights)),
          sum(weights)};
}

double ratio(const std::vector<Array>& sums) {
  return sums[1].item() == 0 ? 0 : sums[0].item() / sums[1].item();
}

std::vector<Tensor> tally_mean(const Tensor& values, const Tensor& /*target*/,
                               const Tensor& weights) {
  return weighted_total(values, weights);
}

std::vector<Tensor> tally_hits(const Tensor& output, const Tensor& labels, const Tensor& weights) {
  const Tensor actual = argmax(target_distribution(output, labels));
  return weighted_total(argmax(output) == actual, weights);
}

/// For each class: the hits, the rows that have it as their label, and those predicted to.
std::vector<Tensor> tally_classes(const Tensor& output, const Tensor& labels,
                                  const Tensor& weights) {
  const Tensor target = target_distribution(output, labels);
  if (output.rank() != 2) {
    fail("a score by class needs [batch, classes], but got {}.", graph::describe(output));
  }
  const std::int64_t classes = output.shape()[1];
  const Tensor column = reshape(weights, {-1, 1});
  const Tensor actual = one_hot(argmax(target), classes) * column;
  const Tensor predicted = one_hot(argmax(output), classes);
  return {sum(actual * predicted, 0), sum(actual, 0), sum(predicted * column, 0)};
}

/// The mean of each class's hits over its `chances`, among the classes that had any.
double mean_over_classes(const Array& hits, const std::function<double(std::int64_t)>& chances) {
  double total = 0;
  double present = 0;
  for (std::int64_t i = 0; i < hits.elements(); ++i) {
    if (chances(i) == 0) continue;
    total += hits.at(i) / chances(i);
    present += 1;
  }
  return present == 0 ? 0 : total / present;
}

double finish_macro_f1(const std::vector<Array>& sums) {
  return mean_over_classes(sums[0],
                           [&](std::int64_t i) { return (sums[1].at(i) + sums[2].at(i)) / 2; });
}

double finish_macro_recall(const std::vector<Array>& sums) {
  return mean_over_classes(sums[0], [&](std::int64_t i) { return sums[1].at(i); });
}

}  // namespace

Metric::Metric(std::string name, Tally tally, Finish finish)
    : state_(std::make_shared<State>(State{std::move(name), std::move(tally), std::move(finish)})) {
}

const std::string& Metric::name() const { return state_->name; }

void Metric::update(const Tensor& output, const Tensor& target, const Tensor& weights,
                    Location where) const {
  const CallSite site(where);
  const ErrorSubject subject(fmt::format("metric \"{}\"", name()));
  const Shape rows = output.rank() > 0 ? Shape{output.shape()[0]} : Shape{};
  if (weights.defined() && weights.shape() != rows) {
    fail("the weights {} must be one for each row of {}.", graph::describe(weights),
         graph::describe(output));
  }
  const std::vector<Tensor> counts =
      state_->tally(output, target, weights.defined() ? cast(weights, f32) : full(rows, 1));
  std::vector<Variable>& sums = state_->sums;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (i == sums.size()) {
      sums.push_back(make_follower(fmt::format("{}/{}", name(), i), graph::type_of(counts[i])));
    }
    if (sums[i].shape() != counts[i].shape()) {
      fail("it has counted {} before, and now gets {}.\n  Use a separate metric for each output.",
           to_string(sums[i].shape()), to_string(counts[i].shape()));
    }
    sums[i].assign(sums[i] + counts[i]);
  }
}

double Metric::result(Location where) const {
  const CallSite site(where);
  if (state_->sums.empty()) return 0;
  std::vector<Array> sums;
  sums.reserve(state_->sums.size());
  for (const Variable& variable : state_->sums) sums.push_back(variable.value());
  return state_->finish(sums);
}

void Metric::reset(Location where) const {
  for (const Variable& variable : state_->sums) {
    variable.set_value(Array(variable.dtype(), variable.shape()), where);
  }
}

Mean::Mean(std::string name) : Metric(std::move(name), tally_mean, ratio) {}

Accuracy::Accuracy(std::string name) : Metric(std::move(name), tally_hits, ratio) {}

MacroF1::MacroF1(std::string name) : Metric(std::move(name), tally_classes, finish_macro_f1) {}

MacroRecall::MacroRecall(std::string name)
    : Metric(std::move(name), tally_classes, finish_macro_recall) {}

}  // namespace lockstep
