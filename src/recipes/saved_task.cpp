#include "recipes/saved_task.hpp"

#include "core/log.hpp"
#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/targets.hpp"
#include "recipes/model_parts.hpp"
#include "recipes/option_binding.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "train/model_state.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {
namespace {

/// That of the layer which gives the first output.
std::string last_activation(const Layer& layer) {
  if (const Network* network = network_of(layer)) {
    const int call = network->outputs.begin()->second.call;
    return call < 0 ? "" : last_activation(network->calls[call].layer);
  }
  const std::string& kind = state_of(layer).kind;
  return kind == "dense" || kind == "activation"
             ? layer_config(layer).take<std::string>("activation")
             : "";
}

Task guess_task(const Model& model) {
  const std::string activation = last_activation(model);
  const bool has_one_unit = model.classes(model.output_names()[0]).size() == 1;
  std::optional<Task> task = model_state_of(model).task;
  if (!task && activation == "sigmoid") task = Task::multi_label;
  if (activation == "softmax" || (task == Task::multi_label && has_one_unit)) return Task::classify;
  if (task || !has_one_unit) return task.value_or(Task::classify);
  if (is_chief()) {
    log_warning(
        "The model has one output unit, and does not say what for. It is taken for a quantity. If "
        "it "
        "is the logit of a yes, pass {}.",
        OptionName("task", "classify"));
  }
  return Task::regress;
}

Tensor two_logits(const Tensor& output) {
  return concatenate({full(output.shape(), 0), binary_logits_of(output)}, -1);
}

Tensor tag_probabilities(const Tensor& output) { return sigmoid(binary_logits_of(output)); }

}  // namespace

Model model_with_task(const Run& run, const std::string& given) {
  const Model& model = run.model();
  Options asked;
  if (!given.empty()) assign(find_option("task"), asked, {given});
  if (!state_of(run).record.data.empty()) {
    if (!asked.task || task_in(asked) == task_of(model)) return model;
    fail(ErrorKind::usage, "{} was trained with {}.", Subject(run.folder()),
         OptionName("task", name_of(task_of(model))),
         Hint("Leave out {}.", OptionName("task", given)));
  }
  const Task task = asked.task ? task_in(asked) : guess_task(model);
  const Heads heads = heads_of(model);
  const auto is_binary = [&](const auto& head) {
    return task == Task::classify && head.second.size() == 1;
  };
  if (task == task_of(model) && task != Task::multi_label && std::ranges::none_of(heads, is_binary))
    return model;

  const Named<Symbol> inputs = inputs_like(model);
  Named<Symbol> outputs = model(inputs);
  for (const auto& head : heads) {
    if (is_binary(head)) outputs.set(head.first, Lambda(two_logits)(outputs[head.first]));
    if (task == Task::multi_label)
      outputs.set(head.first, Lambda(tag_probabilities)(outputs[head.first]));
  }
  Model adapted(as_list(inputs), outputs);
  for (const auto& head : heads) {
    if (!is_binary(head)) adapted.set_classes(head.second, head.first);
  }
  model_state_of(adapted).task = task;
  return adapted;
}

}  // namespace lockstep::recipes
