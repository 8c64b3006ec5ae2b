#include "train/head.hpp"

#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/network.hpp"
#include "nn/require.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

OutputOptions options_for(const std::string& output, const CompileOptions& all) {
  OutputOptions own = all.outputs.contains(output) ? all.outputs[output] : OutputOptions();
  if (!own.loss) own.loss = all.loss;
  if (own.metrics.empty()) own.metrics = all.metrics;
  if (own.class_weights.empty()) own.class_weights = all.class_weights;
  if (own.sample_weights.empty()) own.sample_weights = all.sample_weights;
  return own;
}

bool is_one_unit(const Shape& output) { return output.rank() < 2 || output[-1] == 1; }

void validate_weights(const OutputOptions& options, const Shape& output) {
  require_not_negative("its loss weight", options.loss_weight);
  for (const double weight : options.class_weights) require_not_negative("a class weight", weight);
  const std::int64_t classes = is_one_unit(output) ? 2 : output[-1];
  if (!options.class_weights.empty() && std::ssize(options.class_weights) != classes) {
    fail("it has {} classes, but got {} class weights.", classes, options.class_weights.size(),
         Hint("Give one for each class, and {} where the outputs differ.",
              in_language("under .outputs", "in a dict by output")));
  }
}

/// The weight of each label. A row of probabilities gets the weights' mean under them.
Tensor weights_of_labels(const std::vector<double>& weights, const Tensor& output,
                         const Tensor& labels) {
  if (is_one_unit(output.shape())) {
    const Tensor yes = binary_target(output, labels);
    return yes * weights[1] + (1 - yes) * weights[0];
  }
  const Array table({std::ssize(weights)}, std::vector<float>(weights.begin(), weights.end()));
  return sum(target_distribution(output, labels) * constant(table), -1);
}

Tensor times(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() ? a : b;
  return a * b;
}

}  // namespace

Tensor find_target(const Layer& model, const std::string& output, const Tensors& batch,
                   const std::string& other) {
  if (const Tensor* named = batch.find(output)) return *named;
  const Network& network = *network_of(model);
  std::vector<std::string> others = batch.names();
  std::erase_if(others, [&](const std::string& name) {
    return name == other || network.inputs.contains(name);
  });
  if (network.outputs.size() == 1) {
    if (std::ranges::find(others, "label") != others.end()) return batch["label"];
    if (others.size() == 1) return batch[others[0]];
  }
  fail("the output \"{}\" has no target: besides the inputs, the numeric features are {}.", output,
       quoted_list(others),
       Hint("Name the output after its target, as in {}.",
            in_language("ls::Model(inputs, {{\"class\", logits}})",
                        "Model(inputs, {\"class\": logits})")));
}

Head::Head(const Model& model, const std::string& name, const CompileOptions& options)
    : name_(name), options_(options_for(name, options)) {
  const ErrorSubject subject(fmt::format("output \"{}\"", name));
  if (!options_.loss && !options.train_step) {
    fail("compile needs a loss for it, as in {{.loss = ls::CrossEntropy()}}.");
  }
  validate_weights(options_, state_of(model).outputs[name].shape);
  const std::string prefix = model.output_names().size() > 1 ? name + "_" : "";
  if (!prefix.empty()) own_loss_ = Mean(prefix + "loss");
  for (Metric& metric : options_.metrics) metric = fresh_copy(metric, prefix + metric.name());
}

Tensor Head::sample_weights(const Step& step, std::int64_t rows) const {
  const std::string& feature = options_.sample_weights;
  if (feature.empty() || (step.mode != Mode::training && !step.batch.contains(feature))) return {};
  if (!step.batch.contains(feature)) {
    fail("the sample weights \"{}\" are not among the numeric features, {}.", feature,
         quoted_list(step.batch.names()),
         Hint("Add them to the data, or mend the name in compile."));
  }
  const Tensor& given = step.batch[feature];
  if (given.shape().elements() != rows) {
    fail("the sample weights \"{}\" must be one number for each example, but are {}.", feature,
         graph::describe(given));
  }
  Tensor weights = reshape(cast(given, f32), {rows});
  check(is_finite(weights) & (weights >= 0),
        "a sample weight must be finite and not negative, but is {}.", weights);
  return weights;
}

Tensor Head::row_losses(const Tensor& output, const Tensor& target, Mode mode) const {
  const Tensor losses = options_.loss(output, target);
  if (losses.rank() == 0 || losses.shape()[0] != target.shape()[0]) {
    fail("a loss must give a value for each row of {}, but gave {}.", graph::describe(target),
         graph::describe(losses), Hint("Leave the mean to fit."));
  }
  if (mode != Mode::training || options_.class_weights.empty()) return mean_of_each_row(losses);
  const Tensor weights = weights_of_labels(options_.class_weights, output, target);
  if (weights.shape() == losses.shape()) return mean_of_each_row(losses * weights);
  if (weights.shape().elements() != losses.shape()[0]) {
    fail("class weights need a loss for each label in {}, but the loss gave {}.",
         graph::describe(target), graph::describe(losses));
  }
  return mean_of_each_row(losses) * mean_of_each_row(weights);
}

Tensor Head::score(const Tensors& outputs, const Step& step) const {
  if (!options_.loss) {
    fail(ErrorKind::invalid_state, "scoring needs a loss.",
         Hint("Give compile a .loss beside its .train_step."));
  }
  const Tensor& output = outputs[name_];
  Tensor target = find_target(step.model, name_, step.batch, options_.sample_weights);
  const ErrorSubject subject(own_loss_ ? fmt::format("output \"{}\"", name_) : "");
  Tensor weights = sample_weights(step, target.shape()[0]);
  Tensor losses = times(row_losses(output, target, step.mode), weights);
  if (const Tensor& share = step.own_share; share.defined()) {
    const Tensor partners = reverse(target, 0);
    const Tensor their_weights = weights.defined() ? reverse(weights, 0) : Tensor();
    losses = share * losses +
             (1 - share) * times(row_losses(output, partners, step.mode), their_weights);
    target = select(share >= 0.5, target, partners);
    if (weights.defined()) weights = select(share >= 0.5, weights, their_weights);
  }
  if (own_loss_) own_loss_->update(losses, {}, step.present);
  for (const Metric& metric : options_.metrics) {
    metric.update(output, target,
                  state_of(metric).is_unweighted ? step.present : times(weights, step.present));
  }
  return losses * options_.loss_weight;
}

std::vector<Metric> Head::metrics() const {
  std::vector<Metric> all = options_.metrics;
  if (own_loss_) all.insert(all.begin(), *own_loss_);
  return all;
}

}  // namespace lockstep
