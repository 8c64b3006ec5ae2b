#include "train/scoreboard.hpp"

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "train/model_state.hpp"

namespace lockstep {

Scoreboard::Scoreboard(const Model& model, const CompileOptions& options)
    : model_(model), inputs_(model.input_names()), mix_(options.mix) {
  if (mix_ && inputs_.size() != 1) {
    fail("mixing needs a model with one input, but this has {}.", quoted_list(inputs_),
         Hint("Call the mixer in a step of your own."));
  }
  for (const std::string& name : options.outputs.names()) {
    if (resolve_output(model, name) != name) fail("an entry of .outputs has no name.");
  }
  for (const std::string& name : model.output_names()) heads_.emplace_back(model, name, options);
  if (results().size() != all_metrics().size()) {
    fail("two metrics have the same name.",
         Hint("Give each its own, as in {}.",
              in_language("ls::Accuracy(\"top_1\")", "metrics.AUC(name=\"auc_1\")")));
  }
}

Mixed Scoreboard::mix_input(const Tensors& batch) const {
  // The stream that dropout draws from, so that it follows the model's seed.
  Layer::State& state = state_of(model_);
  if (!state.random) state.random.emplace(state.seed);
  return mix_(batch[inputs_[0]], state.random->next_key());
}

Tensor Scoreboard::score(const Tensors& batch, Mode mode, const Tensor& weights) const {
  Tensors inputs = batch;
  const auto [mixed, share] = mix_ && mode == Mode::training ? mix_input(batch) : Mixed();
  if (mixed.defined()) inputs.set(inputs_[0], mixed);
  const Tensors outputs = model_(inputs, mode);
  Tensor losses;
  for (const Head& head : heads_) {
    const Tensor own = head.score(outputs, {model_, batch, mode, weights, share});
    losses = losses.defined() ? losses + own : own;
  }
  const Tensor penalty = model_.penalty();
  total_.update(losses + penalty, {}, weights);
  return mean(losses) + penalty;
}

void Scoreboard::count_own(const Tensors& values, std::int64_t rows) {
  if (!own_) own_.emplace();
  for (const auto& [name, value] : values) {
    if (value.rank() > 0 && value.shape()[0] != rows) {
      fail("the step's result \"{}\" is {}.", name, graph::describe(value),
           Hint("Return a scalar, or a value for each of {} rows.", rows));
    }
    own_metric(name).update(value.rank() > 0 ? value : broadcast_to(value, {rows}));
  }
}

Metric Scoreboard::own_metric(const std::string& name) {
  if (!own_) own_.emplace();
  if (!own_->contains(name)) own_->set(name, Mean(name));
  return (*own_)[name];
}

std::vector<Metric> Scoreboard::all_metrics() const {
  std::vector<Metric> all;
  if (own_) {
    for (const auto& [name, metric] : *own_) all.push_back(metric);
    return all;
  }
  all.push_back(total_);
  for (const Head& head : heads_) {
    for (const Metric& metric : head.metrics()) all.push_back(metric);
  }
  return all;
}

Scores Scoreboard::results() const {
  Scores scores;
  for (const Metric& metric : all_metrics()) scores.set(metric.name(), metric.result());
  if (derive) derive(scores);
  return scores;
}

void Scoreboard::reset() const {
  for (const Metric& metric : all_metrics()) metric.reset();
  if (clear_derived) clear_derived();
}

}  // namespace lockstep
