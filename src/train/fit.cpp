// compile, fit and evaluate. Their steps are ordinary ones, made with Strategy::function.
#include "lockstep/ops.hpp"
#include "nn/optimizer_state.hpp"
#include "strategy/function_state.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"
#include "train/progress_bar.hpp"
#include "train/scoreboard.hpp"

namespace lockstep {
namespace {

std::string unit_of(const Model& model) {
  return network_of(model)->inputs.begin()->second.shape.rank() == 3 ? "images" : "examples";
}

void notify(const Model& model, const FitOptions& options,
            std::function<void(FitProgress&)> Callback::* event, FitProgress& progress) {
  for (const Callback& callback : options.callbacks) {
    if (callback.*event) (callback.*event)(progress);
  }
  progress.stop = on_any_rank(model.strategy(), progress.stop);
}

void require_finite(const Tensor& loss) {
  check(is_finite(loss),
        "the loss is {}.\n  Lower the learning rate, and look for NaN or infinity in the data.",
        loss);
}

StepBody usual_train_step(const Layer& model, const std::shared_ptr<Scoreboard>& scores,
                          const Optimizer& optimizer) {
  return [=](const Tensors& batch) -> Tensors {
    const Tensor loss = scores->score(batch, Mode::training);
    require_finite(loss);
    const std::vector<Variable> variables = model.trainable_variables();
    if (variables.empty()) fail("the model has no trainable weights.\n  Unfreeze some of it.");
    optimizer.apply_gradients(gradients(loss, variables));
    return {};
  };
}

StepBody own_train_step(const StepBody& body, const std::shared_ptr<Scoreboard>& scores) {
  return [=](const Tensors& batch) -> Tensors {
    const Tensors values = body(batch);
    if (const Tensor* loss = values.find("loss")) require_finite(*loss);
    scores->count_own(values, batch.begin()->second.shape()[0]);
    return {};
  };
}

void train_epoch(const Model& model, BatchStream& stream, const FitOptions& options,
                 FitProgress& progress, ProgressBar* bar) {
  // Copies, since a callback may compile the model again.
  Compiled& compiled = compiled_state(model, "fit");
  const Function step = step_of(model, compiled.train_step, compiled.train_body);
  const std::shared_ptr<Scoreboard> scores = compiled.train_scores;
  const std::function<Scores()> read_scores = [&] { return scores->results(); };

  scores->reset();
  progress.steps = options.steps_per_epoch > 0 ? options.steps_per_epoch : stream.pass_size();
  if (bar != nullptr) bar->start_epoch();
  while (progress.step < progress.steps && !progress.stop) {
    const data::Batch batch = stream.at(progress.epoch * progress.steps + progress.step++);
    step.state().run(batch, [number = progress.step, epoch = progress.epoch + 1] {
      return fmt::format("step {} of epoch {}", number, epoch);
    });
    if (bar != nullptr) bar->after_step(progress, batch.rows(), read_scores);
    notify(model, options, &Callback::after_step, progress);
  }
  progress.scores = scores->results();
}

}  // namespace

Compiled& compiled_state(const Model& model, std::string_view call) {
  std::optional<Compiled>& compiled = model.model_state().compiled;
  if (!compiled) {
    fail("{} needs a loss.\n  First call model.compile({{.loss = ls::CrossEntropy()}}).", call);
  }
  return *compiled;
}

void Model::compile(const CompileOptions& options, Location where) const {
  const CallSite site(where);
  if (options.mix && options.train_step)
    fail(
        "a train step of your own does its own mixing.\n  Call the mixer in it, and leave out "
        ".mix.");
  const auto train_scores = std::make_shared<Scoreboard>(*this, options);
  const auto test_scores = std::make_shared<Scoreboard>(*this, options);
  const StepBody train = options.train_step
                             ? own_train_step(options.train_step, train_scores)
                             : usual_train_step(*this, train_scores, options.optimizer);
  const auto test = [test_scores](Tensors batch) -> Tensors {
    const Tensor weights = batch[row_weights];
    batch.erase(row_weights);
    (void)test_scores->score(batch, Mode::inference, weights);
    return {};
  };
  model_->compiled = {options.optimizer, train_scores, test_scores, train, test};
}

History Model::fit(const Examples& examples, const FitOptions& options, Location where) const {
  const CallSite site(where);
  compiled_state(*this, "fit");
  if (options.initial_epoch < 0 || options.epochs < options.initial_epoch) {
    fail("fit cannot go from epoch {} up to epoch {}.", options.initial_epoch, options.epochs);
  }
  const data::Dataset batches = as_batches(*this, examples, options.batch_size, Mode::training);
  if (options.steps_per_epoch < 0) fail("an epoch cannot have {} steps.", options.steps_per_epoch);
  if (options.steps_per_epoch == 0 && batches.examples() == data::endless) {
    fail(
        "the dataset is endless, and so would an epoch be.\n  Set steps_per_epoch, or leave out "
        "repeat().");
  }
  BatchStream stream(batches);
  std::optional<data::Dataset> validation;
  if (has_examples(options.validation)) {
    const auto& given = options.validation.dataset;
    const bool is_batched = given && given->batch_size() != 0;
    validation = as_batches(*this, options.validation, is_batched ? 0 : batches.batch_size(),
                            Mode::inference);
  }
  together(strategy(), [&] {
    const std::int64_t more = validation ? validation->examples() : 0;
    return Stamp{.program = hash_of(fmt::format("fit {} {} {}", options.initial_epoch,
                                                options.epochs, options.steps_per_epoch)),
                 .data = hash_of(fmt::format("{} {}", batches.examples(), more))};
  });
  std::optional<ProgressBar> bar;
  if (options.verbose && strategy().is_chief()) bar.emplace(stderr, options.epochs, unit_of(*this));

  History history;
  for (int epoch = options.initial_epoch; epoch < options.epochs; ++epoch) {
    FitProgress progress{.epoch = epoch};
    train_epoch(*this, stream, options, progress, bar ? &*bar : nullptr);
    if (validation) {
      const AveragesInUse averages(model_->compiled->optimizer);
      for (const auto& [name, value] : evaluate(*validation))
        progress.scores.set("val_" + name, value);
    }
    if (bar) bar->after_epoch(progress);
    notify(*this, options, &Callback::after_epoch, progress);
    history.push_back(progress.scores);
    if (progress.stop) break;
  }
  model_->compiled->optimizer.state().adopt_averages();
  return history;
}

History Model::fit(const Array& x, const Array& y, const FitOptions& options,
                   Location where) const {
  return fit(Examples(x, y), options, where);
}

Footprint Model::check(const Examples& examples, const Strategy& target, const FitOptions& options,
                       Location where) const {
  const CallSite site(where);
  const Function step = target.function(compiled_state(*this, "check").train_body);
  const data::Dataset batches = as_batches(*this, examples, options.batch_size, Mode::training);
  return step.state().check(batches.prefetch({.batches = 0}).pass()[0]);
}

Scores Model::evaluate(const Examples& examples, const EvaluateOptions& options,
                       Location where) const {
  const CallSite site(where);
  Compiled& compiled = compiled_state(*this, "evaluate");
  compiled.test_scores->reset();
  run_padded(step_of(*this, compiled.test_step, compiled.test_body),
             as_batches(*this, examples, options.batch_size, Mode::inference));
  return compiled.test_scores->results();
}

Scores Model::evaluate(const Array& x, const Array& y, const EvaluateOptions& options,
                       Location where) const {
  return evaluate(Examples(x, y), options, where);
}

}  // namespace lockstep
