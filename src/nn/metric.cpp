// What all metrics share: their sums and their names. The scores are in metrics/.
#include "lockstep/ops.hpp"
#include "nn/keras_names.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep {
namespace {

/// Knuth's two-sum. A plain f32 total stops counting single rows at 2^24.
void compensated_add(const Variable& total, const Variable& lost, const Tensor& count) {
  const Tensor before = total.read();
  const Tensor added = count + lost;
  const Tensor after = before + added;
  const Tensor arrived = after - before;
  total.assign(after);
  lost.assign(select(is_finite(after), (before - (after - arrived)) + (added - arrived), 0));
}

}  // namespace

Metric::Metric(std::string name, Tally tally, Finish finish)
    : state_(std::make_shared<State>(State{std::move(name), std::move(tally), std::move(finish)})) {
}

Metric::Metric(const std::string& name, Location where) {
  const CallSite site(where);
  static const Named<Metric> all = [] {
    Named<Metric> known = {{"accuracy", Accuracy()},
                           {"acc", Accuracy()},
                           {"sparse_categorical_accuracy", Accuracy()},
                           {"categorical_accuracy", Accuracy()},
                           {"sparse_top_k_categorical_accuracy", TopKAccuracy()},
                           {"top_k_categorical_accuracy", TopKAccuracy()},
                           {"macro_f1", MacroF1()},
                           {"f1_score", MacroF1()},
                           {"macro_recall", MacroRecall()},
                           {"binary_accuracy", BinaryAccuracy()},
                           {"precision", Precision()},
                           {"recall", Recall()},
                           {"auc", AUC()},
                           {"exact_auc", ExactAUC()},
                           {"quadratic_kappa", QuadraticKappa()},
                           {"root_mean_squared_error", RootMeanSquaredError()},
                           {"rmse", RootMeanSquaredError()},
                           {"r2_score", R2Score()},
                           {"mean", Mean()},
                           {"log_cosh_error", Mean("", LogCosh())}};
    for (const char* loss :
         {"mean_squared_error", "mse", "mean_absolute_error", "mae", "binary_crossentropy",
          "sparse_categorical_crossentropy", "categorical_crossentropy"}) {
      known.set(loss, Mean("", loss));
    }
    return known;
  }();
  const auto& [spelling, kind] = find_by_name("metric", name, all);
  *this = fresh_copy(kind, spelling);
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
  const Tensor aligned = aligned_target(output, target);
  const Tensor row_weights = weights.defined() ? cast(weights, f32) : full(rows, 1);
  if (state_->on_host) {
    const auto keep = [metric = std::weak_ptr(state_)](const Array& values) {
      if (const auto state = metric.lock()) state->on_host->add(state->kept, values);
    };
    const Tensor values = state_->on_host->rows(output, aligned, row_weights);
    StepTrace::current().host_calls.push_back({StepTrace::current().id_of(values), keep});
  }
  std::vector<Variable>& sums = state_->sums;
  std::size_t next = 0;
  for (const Tensor& count : state_->tally(output, aligned, row_weights)) {
    while (sums.size() < next + 2) {
      sums.push_back(
          make_follower(fmt::format("{}/{}", name(), sums.size()), Type{f32, count.shape()}));
    }
    if (sums[next].shape() != count.shape()) {
      fail("it has counted {} before, and now gets {}.", to_string(sums[next].shape()),
           to_string(count.shape()), Hint("Use a separate metric for each output."));
    }
    compensated_add(sums[next], sums[next + 1], cast(count, f32));
    next += 2;
  }
}

Metric host_metric(std::string name, Metric::State::OnHost on_host, Metric::Finish finish) {
  // Its one sum on the device shows which strategy to wait for.
  const auto count = [](const Tensor&, const Tensor&, const Tensor& weights) {
    return std::vector{sum(weights)};
  };
  Metric metric(std::move(name), count, std::move(finish));
  state_of(metric).on_host = std::move(on_host);
  return metric;
}

void Metric::State::wait() const {
  if (on_host && !sums.empty() && state_of(sums[0]).home) state_of(sums[0]).home->wait();
}

Metric::Sums Metric::State::read() const {
  wait();
  if (on_host) return {kept};
  Sums all;
  for (std::size_t i = 0; i < sums.size(); i += 2) {
    const Array total = sums[i].value();
    const Array lost = sums[i + 1].value();
    std::vector<double>& exact = all.emplace_back(total.values().begin(), total.values().end());
    std::ranges::transform(exact, lost.values(), exact.begin(), std::plus());
  }
  return all;
}

double Metric::result(Location where) const {
  const CallSite site(where);
  return state_->sums.empty() ? 0 : state_->finish(state_->read());
}

void Metric::reset(Location where) const {
  state_->wait();
  state_->kept.clear();
  if (state_->clear_own) state_->clear_own();
  for (const Variable& variable : state_->sums) {
    variable.set_value(Array(variable.dtype(), variable.shape()), where);
  }
}

}  // namespace lockstep
