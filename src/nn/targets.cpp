#include "nn/targets.hpp"

#include "graph/check.hpp"
#include "graph/trace.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {
namespace {

/// Both are undefined for any other tensor.
Tensor input_of_softmax(const Tensor& output) {
  graph::Trace& trace = graph::Trace::current();
  const auto* softmax = graph::find_composite(trace.graph, "lockstep.softmax", trace.id_of(output));
  if (softmax == nullptr || softmax->settings["axis"] != output.rank() - 1) return {};
  return trace.tensor(softmax->inputs[0]);
}

Tensor input_of_sigmoid(const Tensor& output) {
  graph::Trace& trace = graph::Trace::current();
  graph::Id id = trace.id_of(output);
  while (trace.graph[id].op == graph::Op::reshape) id = trace.graph[id].operands[0];
  if (trace.graph[id].op != graph::Op::sigmoid) return {};
  return reshape(trace.tensor(trace.graph[id].operands[0]), output.shape());
}

bool has_classes(const Tensor& output) { return output.rank() > 1 && output.shape()[-1] > 1; }

/// Broadcasting [batch, 1] against [batch] would compare every row with every other.
bool is_column_of(const Shape& longer, const Shape& shorter) {
  return longer.rank() == shorter.rank() + 1 && longer[-1] == 1 &&
         std::equal(shorter.begin(), shorter.end(), longer.begin());
}

}  // namespace

Tensor checked_indices(const Tensor& numbers, std::int64_t count, const std::string& problem,
                       const Hint& hint) {
  Tensor whole = cast(numbers, i32);
  Tensor in_range = (whole >= 0) & (whole < count);
  if (numbers.dtype() == f32) in_range = in_range & (cast(whole, f32) == numbers);
  check(ErrorKind::out_of_range, in_range, problem, numbers, hint);
  return whole;
}

Tensor target_distribution(const Tensor& output, const Tensor& labels) {
  if (output.dtype() != f32 || !has_classes(output)) {
    fail("classification needs f32[batch, classes] with two or more classes, but got {}.",
         graph::describe(output),
         Hint("End the model in a Dense layer with a unit for each class, or use a binary loss."));
  }
  if (!labels.defined()) fail("classification needs labels, but none were given.");
  if (labels.shape() == output.shape()) return cast(labels, f32);
  const std::int64_t classes = output.shape()[-1];
  const Shape rows = std::vector(output.shape().begin(), output.shape().end() - 1);
  if (labels.shape() != rows && labels.shape() != output.shape().with(-1, 1)) {
    fail("the labels {} do not fit the output {}.", graph::describe(labels),
         graph::describe(output),
         Hint("Give class numbers as {}, or one-hot rows as {}.", to_string(rows),
              to_string(output.shape())));
  }
  const Tensor numbers = checked_indices(
      reshape(labels, rows), classes,
      fmt::format("the label {{}} is out of range for a model with {} classes.", classes),
      Hint("Labels must be whole numbers from 0 to {}.", classes - 1));
  return one_hot(numbers, classes);
}

Tensor class_of(const Tensor& output, const Tensor& labels) {
  const Tensor target = target_distribution(output, labels);
  if (labels.shape() == output.shape()) {
    // Smoothed rows of several classes still lie well above 1.
    const Tensor total = sum(target, -1);
    check(ErrorKind::out_of_range, !(total > 1.5),
          "a metric is for one class in a row, but this target is multi-hot: it adds up to {}.",
          total,
          Hint("For several labels at once, use {}BinaryAccuracy, Precision, Recall or ExactAUC.",
               in_language("ls::", "metrics.")));
  }
  return argmax(target);
}

Tensor aligned_target(const Tensor& output, const Tensor& target) {
  const bool lacks_axis =
      output.defined() && target.defined() && is_column_of(output.shape(), target.shape());
  return lacks_axis ? reshape(target, output.shape()) : target;
}

Tensor target_like(const Tensor& output, const Tensor& target) {
  if (!target.defined()) fail("this needs a target, but none was given.");
  const Shape& wanted = output.shape();
  const Shape& given = target.shape();
  if (given != wanted && !is_column_of(wanted, given) && !is_column_of(given, wanted)) {
    fail("the target {} does not have the shape of the output {}.", graph::describe(target),
         graph::describe(output),
         Hint("Give a target for each unit: one-hot rows, where they stand for classes."));
  }
  return reshape(cast(target, f32), wanted);
}

Tensor binary_target(const Tensor& output, const Tensor& target) {
  Tensor values = target_like(output, target);
  check(ErrorKind::out_of_range, (values >= 0) & (values <= 1),
        "the target {} is out of range for a yes or no.", values,
        Hint("Give 0 for no and 1 for yes."));
  return values;
}

Tensor logits_of(const Tensor& output) {
  if (input_of_sigmoid(output).defined()) {
    fail("the output is a sigmoid's, but one class in a row needs logits or a softmax.",
         Hint("Leave out the activation, or use {} for a yes or no in each unit.",
              in_language("ls::BinaryCrossEntropy", "losses.BinaryCrossentropy")));
  }
  const Tensor logits = input_of_softmax(output);
  return logits.defined() ? logits : output;
}

Tensor binary_logits_of(const Tensor& output) {
  if (input_of_softmax(output).defined()) {
    fail("the output is a softmax's, but a yes or no in each unit needs logits or a sigmoid.",
         Hint("Leave out the activation, or use {} for one class in a row.",
              in_language("ls::CrossEntropy", "losses.SparseCategoricalCrossentropy")));
  }
  const Tensor logits = input_of_sigmoid(output);
  return logits.defined() ? logits : output;
}

bool holds_probabilities(const Tensor& output) {
  return input_of_softmax(output).defined() || input_of_sigmoid(output).defined();
}

Tensor probabilities_of(const Tensor& output) {
  if (holds_probabilities(output)) return output;
  return has_classes(output) ? softmax(output) : sigmoid(output);
}

Tensor output_for(Task task, const Tensor& predicted) {
  const auto log_of = [](const Tensor& p) { return log(maximum(p, 1e-37)); };
  if (task == Task::regress) return predicted;
  return task == Task::classify ? log_of(predicted)
                                : sigmoid(log_of(predicted) - log_of(1 - predicted));
}

BinaryCases binary_cases(const Tensor& output, const Tensor& target) {
  if (has_classes(output) && target.defined() && target.shape() != output.shape()) {
    return {probabilities_of(output), target_distribution(output, target) > 0.5};
  }
  return {holds_probabilities(output) ? output : sigmoid(output),
          binary_target(output, target) > 0.5};
}

Tensor mean_of_each_row(const Tensor& values) {
  std::vector<int> axes;
  for (int axis = 1; axis < values.rank(); ++axis) axes.push_back(axis);
  return mean(values, axes);
}

}  // namespace lockstep
