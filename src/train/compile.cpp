// What `compile` sets up, and the calls besides `fit` that use it. Its steps are ordinary ones,
// made with Strategy::function.
#include <set>

#include "core/interrupt.hpp"
#include "core/log.hpp"
#include "graph/check.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/summary.hpp"
#include "nn/loss_task.hpp"
#include "nn/optimizer_state.hpp"
#include "strategy/function_state.hpp"
#include "strategy/ranks.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"
#include "train/scoreboard.hpp"

namespace lockstep {
namespace {

void require_finite(const Tensor& loss) {
  check(ErrorKind::numerical, is_finite(loss), "the loss is {}.", loss,
        Hint("Lower the learning rate, and look for NaN or infinity in the data."));
}

/// Such as a Variable that is a member of a module.
void warn_of_stray_variables(const std::vector<Variable>& of_model) {
  const StepTrace& trace = StepTrace::current();
  if (trace.is_retrace) return;
  std::set<const Variable::State*> known;
  for (const Variable& variable : of_model) known.insert(&state_of(variable));
  for (const Variable& used : trace.variables) {
    if (!used.trainable() || known.contains(&state_of(used))) continue;
    log_warning(
        "The variable \"{}\" is no weight of the model, so fit does not train it and save leaves "
        "it "
        "out. Make it with a layer's {}, or else freeze it.",
        used.name(), in_language("weight()", "add_weight"));
    return;
  }
}

StepBody usual_train_step(const Layer& model, const std::shared_ptr<Scoreboard>& scores,
                          const Optimizer& optimizer) {
  return [=](const Tensors& batch) -> Tensors {
    const Tensor loss = scores->score(batch, Mode::training);
    require_finite(loss);
    const std::vector<Variable> variables = model.trainable_variables();
    if (variables.empty()) {
      fail(ErrorKind::invalid_state, "the model has no trainable weights.",
           Hint("Unfreeze some of it."));
    }
    warn_of_stray_variables(variables);
    summary::scalar("step/loss", loss);
    summary::scalar("step/learning_rate",
                    state_of(optimizer).rate_after(cast(state_of(optimizer).steps, f32)));
    optimizer.apply_gradients(gradients(loss, variables));
    return {};
  };
}

StepBody usual_test_step(const std::shared_ptr<Scoreboard>& scores) {
  return [scores](Tensors batch) -> Tensors {
    const Tensor weights = batch.contains(row_weights) ? batch[row_weights] : Tensor();
    batch.erase(row_weights);
    (void)scores->score(batch, Mode::inference, weights);
    return {};
  };
}

/// Whether some of the scoring would count rows of padding.
bool counts_every_row(const Model& model, const Compiled& compiled) {
  const auto adds_losses = [](const auto& child) { return state_of(child.second).adds_losses; };
  return compiled.has_own_test_step || compiled.avoids_padding ||
         std::ranges::any_of(state_of(model).children, adds_losses);
}

StepBody own_step(const StepBody& body, const std::shared_ptr<Scoreboard>& scores, Mode mode) {
  return [=](const Tensors& batch) -> Tensors {
    const Tensors values = body(batch);
    if (const Tensor* loss = values.find("loss"); loss != nullptr && mode == Mode::training)
      require_finite(*loss);
    scores->count_own(values, batch.begin()->second.shape()[0]);
    return {};
  };
}

}  // namespace

Compiled& compiled_state(const Model& model, std::string_view call) {
  std::optional<Compiled>& compiled = model_state_of(model).compiled;
  if (!compiled) {
    fail(ErrorKind::invalid_state, "{} needs a loss.", call,
         Hint("First call model.compile({}).",
              in_language("{.loss = ls::CrossEntropy()}", "loss=...")));
  }
  return *compiled;
}

void compile_apart(const Model& model, const CompileOptions& training,
                   const CompileOptions& scoring) {
  if (training.mix && training.train_step) {
    fail("a train step of your own does its own mixing.",
         Hint("Call the mixer in it, and leave out {}.", in_language(".mix", "mix")));
  }
  const auto train_scores = std::make_shared<Scoreboard>(model, training);
  const auto test_scores = std::make_shared<Scoreboard>(model, scoring);
  const StepBody train = training.train_step
                             ? own_step(training.train_step, train_scores, Mode::training)
                             : usual_train_step(model, train_scores, training.optimizer);
  const StepBody test = scoring.test_step
                            ? own_step(scoring.test_step, test_scores, Mode::inference)
                            : usual_test_step(test_scores);
  const std::string first = model.output_names()[0];
  const OutputOptions* own = scoring.outputs.find(first);
  if (const auto task = task_of(own != nullptr && own->loss ? own->loss : scoring.loss)) {
    model_state_of(model).task = task;
  }
  model_state_of(model).compiled = {training.optimizer,
                                    train_scores,
                                    test_scores,
                                    train,
                                    test,
                                    training.train_step != nullptr,
                                    scoring.test_step != nullptr};
}

void Model::compile(const CompileOptions& options, Location where) const {
  const CallSite site(where);
  compile_apart(*this, options, options);
}

Footprint Model::check(const Examples& examples, const Strategy& target, const FitOptions& options,
                       Location where) const {
  const CallSite site(where);
  const Function step = target.function(compiled_state(*this, "check").train_body);
  const data::Dataset batches = as_batches(*this, examples, options.batch_size, Mode::training);
  return state_of(step).check(batches.prefetch({.batches = 0}).pass(0)[0]);
}

Scores evaluate_batches(const Model& model, const data::Dataset& batches,
                        const std::function<void()>& before_each) {
  Compiled& compiled = compiled_state(model, "evaluate");
  compiled.test_scores->reset();
  const Function step = step_of(model, compiled.test_step, compiled.test_body);
  const auto on_batch = model_state_of(model).on_batch;
  if (!counts_every_row(model, compiled)) {
    run_padded(step, batches, {.before_each = before_each, .on_batch = on_batch});
    return compiled.test_scores->results();
  }
  const data::Pass pass = batches.pass(0);
  for (std::int64_t number = 0; number < pass.size(); ++number) {
    if (before_each) before_each();
    on_every_rank(model.strategy(), "evaluate", throw_if_interrupted);
    if (on_batch) on_batch(number, pass.size(), false);
    state_of(step).run(pass[number]);
    if (on_batch) on_batch(number, pass.size(), true);
  }
  return compiled.test_scores->results();
}

Scores Model::evaluate(const Examples& examples, const EvaluateOptions& options,
                       Location where) const {
  const CallSite site(where);
  compiled_state(*this, "evaluate");
  return evaluate_batches(*this, as_batches(*this, examples, options.batch_size, Mode::inference));
}

Scores Model::evaluate(const Array& x, const Array& y, const EvaluateOptions& options,
                       Location where) const {
  return evaluate(Examples(x, y), options, where);
}

}  // namespace lockstep
