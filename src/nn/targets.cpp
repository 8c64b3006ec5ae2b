#include "nn/targets.hpp"

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {

Tensor target_distribution(const Tensor& output, const Tensor& labels) {
  if (output.dtype() != f32 || output.rank() < 2 || output.shape()[-1] < 2) {
    fail(
        "classification needs f32[batch, classes] with two or more classes, but got {}.\n"
        "  End the model in a Dense layer with a unit for each class.",
        graph::describe(output));
  }
  if (!labels.defined()) fail("classification needs labels, but none were given.");
  if (labels.shape() == output.shape()) return cast(labels, f32);
  const std::int64_t classes = output.shape()[-1];
  const Shape rows = std::vector(output.shape().begin(), output.shape().end() - 1);
  if (labels.shape() != rows && labels.shape() != output.shape().with(-1, 1)) {
    fail(
        "the labels {} do not fit the output {}.\n  Give class numbers as {}, or one-hot rows as "
        "{}.",
        graph::describe(labels), graph::describe(output), to_string(rows),
        to_string(output.shape()));
  }
  const Tensor given = reshape(labels, rows);
  const Tensor numbers = cast(given, i32);
  Tensor in_range = (numbers >= 0) & (numbers < classes);
  if (given.dtype() == f32) in_range = in_range & (cast(numbers, f32) == given);
  check(in_range,
        fmt::format("the label {{}} is out of range for a model with {} classes.\n"
                    "  Labels must be whole numbers from 0 to {}.",
                    classes, classes - 1),
        given);
  return one_hot(numbers, classes);
}

Tensor logits_of(const Tensor& output) {
  graph::Trace& trace = graph::Trace::current();
  const auto known = trace.logits.find(trace.id_of(output));
  return known != trace.logits.end() ? trace.tensor(known->second) : output;
}

Tensor mean_of_each_row(const Tensor& values) {
  std::vector<int> axes;
  for (int axis = 1; axis < values.rank(); ++axis) axes.push_back(axis);
  return mean(values, axes);
}

}  // namespace lockstep
