#include "lockstep/losses.hpp"

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "nn/targets.hpp"

namespace lockstep {

Tensor cross_entropy(const Tensor& output, const Tensor& labels, CrossEntropyOptions options,
                     Location where) {
  const CallSite site(where);
  const double smoothing = options.label_smoothing;
  if (const bool in_range = smoothing >= 0 && smoothing <= 1; !in_range) {
    fail("label smoothing must be from 0 to 1, but is {}.", smoothing);
  }
  const Tensor given = target_distribution(output, labels);
  const Tensor target =
      given * (1 - smoothing) + smoothing / static_cast<double>(output.shape()[-1]);
  // A class that is masked with a logit of minus infinity must not make 0 * infinity.
  return -sum(select(target == 0, 0, target * log_softmax(logits_of(output))), -1);
}

Tensor mean_squared_error(const Tensor& output, const Tensor& target, Location where) {
  const CallSite site(where);
  // Broadcasting [batch] against [batch, 1] would compare every row with every other.
  const bool lacks_last_axis =
      output.rank() == target.rank() + 1 && output.shape()[-1] == 1 &&
      std::equal(target.shape().begin(), target.shape().end(), output.shape().begin());
  if (target.shape() != output.shape() && !lacks_last_axis) {
    fail("the target {} does not have the shape of the output {}.", graph::describe(target),
         graph::describe(output));
  }
  return mean_of_each_row(square(output - reshape(cast(target, f32), output.shape())));
}

Loss CrossEntropy(CrossEntropyOptions options) {
  return [options](const Tensor& output, const Tensor& target) {
    return cross_entropy(output, target, options);
  };
}

Loss MeanSquaredError() {
  return
      [](const Tensor& output, const Tensor& target) { return mean_squared_error(output, target); };
}

}  // namespace lockstep
