#include "lockstep/losses.hpp"

#include "core/handles.hpp"
#include "graph/trace.hpp"
#include "lockstep/activations.hpp"
#include "lockstep/cosine.hpp"
#include "lockstep/ops.hpp"
#include "nn/keras_names.hpp"
#include "nn/loss_task.hpp"
#include "nn/require.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

struct LossFor {
  Tensor operator()(const Tensor& output, const Tensor& target) const {
    return loss(output, target);
  }

  Task task;
  std::function<Tensor(const Tensor&, const Tensor&)> loss;
};

Tensor smoothed(const Tensor& target, double share, std::int64_t classes) {
  return target * (1 - share) + share / static_cast<double>(classes);
}

/// -target * log_p. A class that is masked with a logit of minus infinity makes no 0 * infinity.
Tensor entropy_terms(const Tensor& target, const Tensor& log_p) {
  return select(target == 0, 0, -(target * log_p));
}

/// error^gamma. Below an exponent of 1 the slope at 0 would be infinite.
Tensor focal_factor(const Tensor& error, double gamma) { return pow(maximum(error, 1e-7), gamma); }

Tensor binary_entropy_terms(const Tensor& logits, const Tensor& target) {
  return entropy_terms(target, -softplus(-logits)) + entropy_terms(1 - target, -softplus(logits));
}

Loss regression(std::function<Tensor(const Tensor& error)> cost) {
  return LossFor{Task::regress,
                 [cost = std::move(cost)](const Tensor& output, const Tensor& target) {
                   return mean_of_each_row(cost(output - target_like(output, target)));
                 }};
}

}  // namespace

std::optional<Task> task_of(const Loss& loss) {
  const auto* known = detail::Access::function(loss).target<LossFor>();
  return known != nullptr ? std::optional(known->task) : std::nullopt;
}

Loss::Loss(const std::string& name, Location where) {
  const CallSite site(where);
  static const Named<Loss> all = {{"cross_entropy", CrossEntropy()},
                                  {"sparse_categorical_crossentropy", CrossEntropy()},
                                  {"categorical_crossentropy", CrossEntropy()},
                                  {"arcface", ArcFace()},
                                  {"focal", FocalCrossEntropy()},
                                  {"categorical_focal_crossentropy", FocalCrossEntropy()},
                                  {"binary_crossentropy", BinaryCrossEntropy()},
                                  {"bce", BinaryCrossEntropy()},
                                  {"binary_focal_crossentropy", BinaryFocalCrossEntropy()},
                                  {"mean_squared_error", MeanSquaredError()},
                                  {"mse", MeanSquaredError()},
                                  {"mean_absolute_error", MeanAbsoluteError()},
                                  {"mae", MeanAbsoluteError()},
                                  {"huber", Huber()},
                                  {"log_cosh", LogCosh()}};
  *this = find_by_name("loss", name, all).second;
}

Tensor Loss::operator()(const Tensor& output, const Tensor& target, Location where) const {
  const CallSite site(where);
  if (!function_) fail("this Loss is empty.", Hint("Give it a value, such as ls::CrossEntropy()."));
  return function_(output, aligned_target(output, target));
}

Tensor cross_entropy(const Tensor& output, const Tensor& labels, CrossEntropyOptions options,
                     Location where) {
  const CallSite site(where);
  require_share("label smoothing", options.label_smoothing);
  const Tensor given = target_distribution(output, labels);
  const Tensor target = smoothed(given, options.label_smoothing, output.shape()[-1]);
  return sum(entropy_terms(target, log_softmax(logits_of(output))), -1);
}

Loss CrossEntropy(CrossEntropyOptions options, Location where) {
  const CallSite site(where);
  require_share("label smoothing", options.label_smoothing);
  return LossFor{Task::classify, [options](const Tensor& output, const Tensor& labels) {
                   return cross_entropy(output, labels, options);
                 }};
}

Loss FocalCrossEntropy(FocalOptions options, Location where) {
  const CallSite site(where);
  require_positive("alpha", options.alpha);
  require_not_negative("gamma", options.gamma);
  require_share("label smoothing", options.label_smoothing);
  return LossFor{
      Task::classify, [options](const Tensor& output, const Tensor& labels) {
        const Tensor given = target_distribution(output, labels);
        const Tensor target = smoothed(given, options.label_smoothing, output.shape()[-1]);
        const Tensor log_p = log_softmax(logits_of(output));
        return options.alpha *
               sum(focal_factor(-expm1(log_p), options.gamma) * entropy_terms(target, log_p), -1);
      }};
}

Loss BinaryCrossEntropy(CrossEntropyOptions options, Location where) {
  const CallSite site(where);
  require_share("label smoothing", options.label_smoothing);
  return LossFor{Task::multi_label, [options](const Tensor& output, const Tensor& given) {
                   const Tensor target =
                       smoothed(binary_target(output, given), options.label_smoothing, 2);
                   return mean_of_each_row(binary_entropy_terms(binary_logits_of(output), target));
                 }};
}

Loss BinaryFocalCrossEntropy(BinaryFocalOptions options, Location where) {
  const CallSite site(where);
  require_share("alpha", options.alpha.value_or(0));
  require_not_negative("gamma", options.gamma);
  require_share("label smoothing", options.label_smoothing);
  return LossFor{
      Task::multi_label, [options](const Tensor& output, const Tensor& given) {
        const Tensor target = smoothed(binary_target(output, given), options.label_smoothing, 2);
        const Tensor logits = binary_logits_of(output);
        const Tensor error = target * sigmoid(-logits) + (1 - target) * sigmoid(logits);
        Tensor loss = focal_factor(error, options.gamma) * binary_entropy_terms(logits, target);
        if (options.alpha)
          loss = loss * (target * *options.alpha + (1 - target) * (1 - *options.alpha));
        return mean_of_each_row(loss);
      }};
}

Loss MeanSquaredError() {
  return regression([](const Tensor& error) { return square(error); });
}

Loss MeanAbsoluteError() {
  return regression([](const Tensor& error) { return abs(error); });
}

Loss Huber(double delta, Location where) {
  const CallSite site(where);
  require_positive("delta", delta);
  return regression([delta](const Tensor& error) {
    const Tensor size = abs(error);
    return select(size <= delta, 0.5 * square(error), delta * (size - 0.5 * delta));
  });
}

Loss LogCosh() {
  // cosh(a) = exp(a) * (1 + exp(-2a)) / 2, whose logarithm neither overflows nor cancels near 0.
  return regression([](const Tensor& error) {
    const Tensor size = abs(error);
    return size + log1p(0.5 * expm1(-2 * size));
  });
}

}  // namespace lockstep
