// The loop of `fit`.
#include <algorithm>
#include <chrono>

#include "core/crash_report.hpp"
#include "core/interrupt.hpp"
#include "core/log.hpp"
#include "nn/optimizer_state.hpp"
#include "strategy/function_state.hpp"
#include "strategy/summaries.hpp"
#include "train/feeding.hpp"
#include "train/fit_checkpoints.hpp"
#include "train/model_state.hpp"
#include "train/monitor.hpp"
#include "train/progress_bar.hpp"
#include "train/scoreboard.hpp"
#include "train/suspension.hpp"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;
using Found = FitCheckpointer::Found;

data::Dataset training_batches(const Model& model, const Examples& examples,
                               const FitOptions& options) {
  compiled_state(model, "fit");
  if (options.initial_epoch < 0 || options.epochs < options.initial_epoch) {
    fail("fit cannot go from epoch {} up to epoch {}.", options.initial_epoch, options.epochs);
  }
  data::Dataset batches = as_batches(model, examples, options.batch_size, Mode::training);
  if (options.steps_per_epoch < 0) fail("an epoch cannot have {} steps.", options.steps_per_epoch);
  if (options.steps_per_epoch == 0 && batches.examples() == data::endless) {
    fail("the dataset is endless, and so would an epoch be.",
         Hint("Set {}, or leave out repeat().", OptionName("steps_per_epoch")));
  }
  return batches;
}

struct Requests {
  bool suspend;
  bool interrupt;
};

class Fit {
 public:
  Fit(const Model& model, const Examples& examples, const FitOptions& options)
      : model_(model),
        options_(options),
        batches_(training_batches(model, examples, options)),
        stream_(batches_),
        progress_{
            .model = model,
            .optimizer = compiled().optimizer,
            .epoch = options.initial_epoch,
            .epochs = options.epochs,
            .steps = options.steps_per_epoch > 0 ? options.steps_per_epoch : stream_.pass_size()} {
    if (has_examples(options.validation)) {
      const auto& given = state_of(options.validation).dataset;
      const bool is_batched = given && given->batch_size() != 0;
      validation_ = as_batches(model, options.validation, is_batched ? 0 : batches_.batch_size(),
                               Mode::inference);
    }
    require_watched_scores(options.callbacks, compiled(), validation_.has_value());
    synchronize(model.strategy(), [&] {
      throw_if_interrupted();
      const std::int64_t more = validation_ ? validation_->examples() : 0;
      return Fingerprint{.program = hash_of(fmt::format("fit {} {} {}", options.initial_epoch,
                                                        options.epochs, options.steps_per_epoch)),
                         .data = hash_of(fmt::format("{} {}", batches_.examples(), more))};
    });
    if (options.verbose && model.strategy().is_chief()) {
      const bool has_images = network_of(model)->inputs.begin()->second.shape.rank() == 3;
      bar_.emplace(options.epochs, has_images ? "images" : "examples", compiled().epochs_in_all);
    }
    if (options.initial_epoch == 0) {
      for (const Callback& callback : options.callbacks) *callback.memory = {};
    }
  }

  History run() && {
    if (resume() != Found::later_fit) {
      open_logs();
      while (!is_over()) run_epoch();
      state_of(compiled().optimizer).adopt_averages();
      notify(&Callback::after_training);
    }
    History own;
    for (const auto& [epoch, scores] : history_) {
      if (epoch >= options_.initial_epoch && epoch < options_.epochs) own.push_back(scores);
    }
    return own;
  }

 private:
  /// Asked for each time, since a callback may compile the model again.
  [[nodiscard]] Compiled& compiled() const { return compiled_state(model_, "fit"); }
  [[nodiscard]] std::int64_t steps_done() const {
    return progress_.epoch * progress_.steps + progress_.step;
  }
  [[nodiscard]] bool is_over() const {
    return progress_.epoch >= options_.epochs || (progress_.stop && progress_.step == 0);
  }
  [[nodiscard]] std::string place() const {
    if (progress_.step == 0) return fmt::format("after {} epochs", progress_.epoch);
    return fmt::format("after step {} of epoch {}", progress_.step, progress_.epoch + 1);
  }

  Found resume() {
    if (options_.checkpoints.folder.empty()) return Found::nothing;
    const Found found =
        checkpointer_.emplace(model_, options_, batches_).restore(progress_, history_);
    // A first checkpoint records the settings, and shows at once whether the disk will take one.
    if (found == Found::nothing) save();
    if (found == Found::this_fit && bar_) {
      log_info("Resuming from {}, {}", options_.checkpoints.folder.string(), place());
    }
    return found;
  }

  void save() {
    count_time();
    checkpointer_->save(progress_, history_);
  }

  void open_logs() {
    if (options_.logs.folder.empty() || is_over()) return;
    const Scope scope = model_.strategy().scope();
    synchronize(model_.strategy(), [&] {
      logs_.emplace(options_.logs.folder, summary::WriterOptions{options_.logs.every});
      auto& file = state_of(*logs_).file;
      if (!file) return Fingerprint();
      file->start(steps_done() + 1);
      logs_->set_step(steps_done() + 1);
      log_inputs();
      return Fingerprint();
    });
  }

  /// A few images as the model gets them, augmentation included.
  void log_inputs() {
    constexpr std::int64_t shown = 3;
    const data::Batch first = batches_.prefetch({.batches = 0}).pass(0)[0];
    for (const auto& [name, type] : network_of(model_)->inputs) {
      const Shape& shape = type.shape;
      if (type.dtype != u8 || shape.rank() != 3 || (shape[2] != 1 && shape[2] != 3)) continue;
      const Arrays rows = first.read_part(0, static_cast<int>((first.rows() + shown - 1) / shown));
      const Array* images = rows.find(name);
      if (images != nullptr && type_of(images->row(0)) == type)
        logs_->image("inputs/" + name, *images);
    }
  }

  void count_time() {
    const Clock::time_point before = std::exchange(counted_, Clock::now());
    progress_.seconds += std::chrono::duration<double>(counted_ - before).count();
  }

  void notify(std::function<void(FitProgress&)> Callback::* event) {
    const Phase phase("running a callback");
    progress_.optimizer = compiled().optimizer;
    for (const Callback& callback : options_.callbacks) {
      if (!(callback.*event)) continue;
      std::swap(progress_.memory, *callback.memory);
      (callback.*event)(progress_);
      std::swap(progress_.memory, *callback.memory);
    }
    progress_.stop = on_any_rank(model_.strategy(), progress_.stop);
  }

  /// What any rank has been asked for.
  [[nodiscard]] Requests requests() const {
    constexpr std::uint8_t suspend = 1;
    constexpr std::uint8_t interrupt = 2;
    std::uint8_t bits = interrupt_is_requested() ? interrupt : 0;
    for (const Callback& callback : options_.callbacks) {
      if (callback.should_suspend && callback.should_suspend()) bits |= suspend;
    }
    // A start that has only a validation to do gets through it, or no start ever would.
    if (!has_stepped_ && !signal_has_come()) bits &= ~suspend;
    bits = all_reduce_or(model_.strategy(), bits);
    return {.suspend = (bits & suspend) != 0, .interrupt = (bits & interrupt) != 0};
  }

  [[noreturn]] void throw_interrupted() const {
    fail(ErrorKind::interrupted, "training was interrupted {}.", place());
  }

  [[noreturn]] void throw_suspended() const {
    throw Suspended(fmt::format("training was suspended {}, and saved in {}.", place(),
                                options_.checkpoints.folder.string()));
  }

  void run_epoch() {
    if (progress_.step == 0) {
      progress_.seconds = progress_.input_seconds = 0;
      counted_ = Clock::now();
      notify(&Callback::before_epoch);
      if (progress_.stop) return;
      compiled().train_scores->reset();
    }
    train();
    if (validation_) validate();
    count_time();
    progress_.learning_rate = state_of(compiled().optimizer).latest_rate();
    if (bar_) bar_->after_epoch(progress_);
    if (logs_) log_epoch();
    {
      const AveragesInUse averages(compiled().optimizer);
      notify(&Callback::after_epoch);
    }
    history_[progress_.epoch++] = std::exchange(progress_.scores, {});
    progress_.step = 0;
    if (checkpointer_ && (is_over() || checkpointer_->is_due_after_epoch())) save();
  }

  void train() {
    // Copies, since a callback may compile the model again.
    const Function step = step_of(model_, compiled().train_step, compiled().train_body);
    const std::shared_ptr<Scoreboard> scores = compiled().train_scores;
    // On XLA a read throws an earlier step's failure, which all hosts must meet at the same step.
    const bool reads_together = state_of(state_of(step).strategy).spans_xla_hosts();
    constexpr int steps_between_reads = 50;
    Scores last_read;
    const std::function<Scores()> read_scores = [&] {
      return reads_together ? last_read : scores->results();
    };
    if (bar_) bar_->start_epoch();
    while (progress_.step < progress_.steps && !progress_.stop) {
      const data::Batch batch = stream_.at(steps_done());
      if (logs_) logs_->set_step(steps_done());
      state_of(step).run(batch, ++progress_.step, progress_.epoch + 1);
      has_stepped_ = true;
      progress_.input_seconds += state_of(step).seconds_reading;
      if (reads_together && progress_.step % steps_between_reads == 1)
        last_read = scores->results();
      if (bar_) bar_->after_step(progress_, batch.rows(), read_scores);
      notify(&Callback::after_step);
      const Requests asked = requests();
      if (!checkpointer_) {
        progress_.stop = progress_.stop || asked.suspend;
      } else if (asked.suspend || asked.interrupt || checkpointer_->is_due_after_step(progress_)) {
        save();
        if (asked.suspend) throw_suspended();
      }
      if (asked.interrupt) throw_interrupted();
    }
    progress_.scores = scores->results();
  }

  void validate() {
    const auto between_batches = [&] {
      if (!checkpointer_) return;
      const Requests asked = requests();
      if (asked.suspend) throw_suspended();
      if (asked.interrupt) throw_interrupted();
    };
    if (logs_) state_of(*logs_).is_muted = true;
    try {
      const AveragesInUse averages(compiled().optimizer);
      for (const auto& [name, value] : evaluate_batches(model_, *validation_, between_batches)) {
        progress_.scores.set("val_" + name, value);
      }
    } catch (...) {
      // A bad validation example, or a bug in a map, should not cost the epoch's training either.
      if (checkpointer_) save();
      throw;
    }
    if (logs_) state_of(*logs_).is_muted = false;
  }

  void log_epoch() {
    logs_->set_step(steps_done());
    synchronize(model_.strategy(), [&] {
      for (const auto& [name, value] : progress_.scores) logs_->scalar("epoch/" + name, value);
      for (const auto& [path, weight] : model_.weights()) {
        if (weight.trainable() && state_of(*logs_).file)
          logs_->histogram("weights/" + path, weight.value());
      }
      return Fingerprint();
    });
  }

  const Model& model_;
  const FitOptions& options_;
  data::Dataset batches_;
  BatchStream stream_;
  std::optional<data::Dataset> validation_;
  FitProgress progress_;
  /// By epoch, with those of earlier fits in the same folder of checkpoints.
  std::map<int, Scores> history_;
  Clock::time_point counted_ = Clock::now();
  bool has_stepped_ = false;
  std::optional<ProgressBar> bar_;
  std::optional<FitCheckpointer> checkpointer_;
  std::optional<summary::Writer> logs_;
};

}  // namespace

History Model::fit(const Examples& examples, const FitOptions& options, Location where) const {
  const CallSite site(where);
  if (const auto scope = strategy_in_scope(); scope && !share_devices(*scope, strategy())) {
    log_warning(
        "The scope is that of {}, but the model lives on {} and trains there. Call "
        "model.move_to(strategy) to change that.",
        scope->name(), strategy().name());
  }
  return Fit(*this, examples, options).run();
}

History Model::fit(const Array& x, const Array& y, const FitOptions& options,
                   Location where) const {
  return fit(Examples(x, y), options, where);
}

}  // namespace lockstep
