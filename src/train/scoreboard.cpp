#include "train/scoreboard.hpp"

#include <algorithm>

#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "nn/layer_state.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"

namespace lockstep {

Scoreboard::Scoreboard(const Model& model, const CompileOptions& options)
    : model_(model), inputs_(model.input_names()), loss_(options.loss), mix_(options.mix) {
  if (mix_ && inputs_.size() != 1) {
    fail(
        "mixing needs a model with one input, but this has {}.\n  Call the mixer in a step of your "
        "own.",
        quoted_list(inputs_));
  }
  const std::vector<std::string> outputs = model.output_names();
  for (const std::string& output : outputs) {
    const std::string prefix = outputs.size() > 1 ? output + "_" : "";
    Head& head = heads_.emplace_back(Head{output, Mean(prefix + "loss"), {}});
    for (const Metric& metric : options.metrics) {
      head.metrics.push_back(fresh_copy(metric, prefix + metric.name()));
    }
  }
  if (results().size() != all_metrics().size()) {
    fail("two metrics have the same name.\n  Give each its own, as in ls::Accuracy(\"top_1\").");
  }
}

Tensor Scoreboard::target_for(const Head& head, const Tensors& batch) const {
  if (const Tensor* named = batch.find(head.name)) return *named;
  std::vector<std::string> others = batch.names();
  std::erase_if(others, [&](const std::string& name) {
    return std::ranges::find(inputs_, name) != inputs_.end();
  });
  if (heads_.size() == 1) {
    if (std::ranges::find(others, "label") != others.end()) return batch["label"];
    if (others.size() == 1) return batch[others[0]];
  }
  fail(
      "the output \"{}\" has no target: besides the inputs, the numeric features are {}.\n"
      "  Name the output after its target, as in ls::Model(inputs, {{{{\"class\", logits}}}}).",
      head.name, quoted_list(others));
}

Mixed Scoreboard::mix_input(const Tensors& batch) const {
  // The stream that dropout draws from, so that it follows the model's seed.
  Layer::State& state = model_.state();
  if (!state.random) state.random.emplace(state.seed);
  return mix_(batch[inputs_[0]], state.random->next_key());
}

Tensor Scoreboard::score(const Tensors& batch, Mode mode, const Tensor& weights) const {
  if (!loss_) fail("scoring needs a loss.\n  Give compile a .loss beside its .train_step.");
  Tensors inputs = batch;
  const auto [mixed, share] = mix_ && mode == Mode::training ? mix_input(batch) : Mixed();
  if (mixed.defined()) inputs.set(inputs_[0], mixed);
  const Tensors outputs = model_(inputs, mode);
  Tensor losses;
  for (const Head& head : heads_) {
    const Tensor& output = outputs[head.name];
    Tensor target = target_for(head, batch);
    Tensor given = loss_(output, target);
    if (given.rank() == 0 || given.shape()[0] != target.shape()[0]) {
      fail("a loss must give a value for each row of {}, but gave {}.\n  Leave the mean to fit.",
           graph::describe(target), graph::describe(given));
    }
    if (mixed.defined()) {
      const Tensor partners = reverse(target, 0);
      given = share * given + (1 - share) * loss_(output, partners);
      target = select(share >= 0.5, target, partners);
    }
    const Tensor loss = mean_of_each_row(given);
    losses = losses.defined() ? losses + loss : loss;
    if (heads_.size() > 1) head.loss.update(loss, {}, weights);
    for (const Metric& metric : head.metrics) metric.update(output, target, weights);
  }
  const Tensor penalty = model_.penalty();
  total_.update(losses + penalty, {}, weights);
  return mean(losses) + penalty;
}

void Scoreboard::count_own(const Tensors& values, std::int64_t rows) {
  if (!own_) own_.emplace();
  for (const auto& [name, value] : values) {
    if (value.rank() > 0 && value.shape()[0] != rows) {
      fail(
          "the train step's result \"{}\" is {}.\n  Return a scalar, or a value for each of {} "
          "rows.",
          name, graph::describe(value), rows);
    }
    if (!own_->contains(name)) own_->set(name, Mean(name));
    (*own_)[name].update(value.rank() > 0 ? value : broadcast_to(value, {rows}));
  }
}

std::vector<Metric> Scoreboard::all_metrics() const {
  std::vector<Metric> all;
  if (own_) {
    for (const auto& [name, metric] : *own_) all.push_back(metric);
    return all;
  }
  all.push_back(total_);
  for (const Head& head : heads_) {
    if (heads_.size() > 1) all.push_back(head.loss);
    all.insert(all.end(), head.metrics.begin(), head.metrics.end());
  }
  return all;
}

Scores Scoreboard::results() const {
  Scores scores;
  for (const Metric& metric : all_metrics()) scores.set(metric.name(), metric.result());
  return scores;
}

void Scoreboard::reset() const {
  for (const Metric& metric : all_metrics()) metric.reset();
}

}  // namespace lockstep
