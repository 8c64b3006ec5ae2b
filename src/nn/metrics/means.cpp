// Metrics that are the mean of a value for each row.
#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

Tensor is_hit(const Tensor& output, const Tensor& labels) {
  if (output.rank() < 2 || output.shape()[-1] == 1) {
    const auto [probability, is_yes] = binary_cases(output, labels);
    return (probability > 0.5) == is_yes;
  }
  const Tensor actual = class_of(output, labels);
  return argmax(output) == actual;
}

Loss in_top_k(int k, Location where) {
  const CallSite site(where);
  if (k < 1) fail("TopKAccuracy needs a k of 1 or more, but got {}.", k);
  return [k](const Tensor& output, const Tensor& labels) {
    const Tensor actual = one_hot(class_of(output, labels), output.shape()[-1]);
    const Tensor own = sum(select(actual > 0, output, 0), -1, keep_dims);
    // Counted this way round, NaN is never a hit.
    return sum(cast(output <= own, i32), -1) > std::max<std::int64_t>(output.shape()[-1] - k, 0);
  };
}

Metric mean_of(std::string name, const Loss& measure) {
  return {std::move(name),
          [measure](const Tensor& output, const Tensor& target, const Tensor& weights) {
            const Tensor values = cast(measure ? measure(output, target) : output, f32);
            // A row that is left out may hold NaN.
            return std::vector{sum(select(weights == 0, 0, mean_of_each_row(values) * weights)),
                               sum(weights)};
          },
          [](const Metric::Sums& sums) { return share_of(sums[0][0], sums[1][0]); }};
}

}  // namespace

Mean::Mean(std::string name, const Loss& of) : Metric(mean_of(std::move(name), of)) {}

Accuracy::Accuracy(std::string name) : Metric(mean_of(std::move(name), is_hit)) {}

TopKAccuracy::TopKAccuracy(int k, const std::string& name, Location where)
    : Metric(mean_of(name.empty() ? fmt::format("top_{}_accuracy", k) : name, in_top_k(k, where))) {
}

}  // namespace lockstep
