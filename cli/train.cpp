// Takes a job from its start, or from its last checkpoint, to a finished run.
#include "train.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "folds.hpp"
#include "output.hpp"
#include "report/report.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

std::string announcement(const Job& job) {
  std::string counts;
  for (const auto& [head, classes] : job.data.heads) {
    counts += fmt::format("{}{}", counts.empty() ? "" : " + ", classes.size());
  }
  const std::string width =
      job.data.is_table() ? fmt::format("{} columns and ", job.data.columns.size()) : "";
  return fmt::format("Training on {} {} of {}{} classes, with{} --precision {}",
                     job.data.train.examples(), job.recipe.unit(), width, counts,
                     job.recipe.as_arguments(), precision_of(job.model.strategy()));
}

/// Of history.csv, that is the last epoch's, and of folds.csv the means.
Scores last_scores(const std::filesystem::path& file) {
  const std::vector<std::vector<std::string>> rows = read_csv(file);
  Scores last;
  for (std::size_t i = 1; i < rows[0].size(); ++i) {
    if (is_score(rows[0][i])) last.set(rows[0][i], std::strtod(rows.back()[i].c_str(), nullptr));
  }
  return last;
}

class Trainer {
 public:
  /// `supervision` is null for a run by itself.
  Trainer(const TrainCommand& command, const Supervision* supervision)
      : command_(command), supervision_(supervision), alarms_(first_alarms()) {}

  /// Only the chief gets the scores.
  Scores run() && {
    RunFolder folder(command_.out);
    const Start start = claim(folder, command_.folds > 0);
    const Job job(command_, TrainingData::open(command_), weights_for(start));
    if (start == Start::finished) {
      confirm(job, folder);
      say(fmt::format("The run in {} is finished already.", command_.out));
    } else {
      begin(folder);
      say(announcement(job));
      // The final model has a checkpoint only once the folds are done.
      if (command_.folds > 0 && start == Start::fresh) train_folds(job, folder);
      if (command_.folds == 0 || !is_cut_short(job)) train(job, folder);
      if (supervision_ == nullptr) sum_up(job, folder);
    }
    if (!is_chief()) return {};
    Scores scores = last_scores(command_.folds > 0 ? folder.folds() : folder.history());
    if (supervision_ != nullptr) scores.set("epochs_trained", last_epoch(job));
    return scores;
  }

 private:
  enum class Start : std::uint8_t { fresh, resumed, finished };

  [[nodiscard]] std::vector<Callback> first_alarms() const {
    if (supervision_ != nullptr) return {supervision_->callback};
    if (command_.time_limit.count() > 0) return {TimeLimit(command_.time_limit)};
    return {};
  }
  [[nodiscard]] bool is_chief() const { return scope_.strategy().is_chief(); }
  [[nodiscard]] int last_epoch(const Job& job) const {
    return supervision_ != nullptr ? supervision_->epochs(job.recipe.epochs) : job.recipe.epochs;
  }
  [[nodiscard]] bool is_cut_short(const Job& job) const {
    return last_epoch(job) < job.recipe.epochs;
  }
  static Job::Weights weights_for(Start start) {
    return start == Start::fresh ? Job::Weights::as_asked : Job::Weights::random;
  }
  void say(const std::string& line) const {
    if (supervision_ == nullptr) note(line);
  }

  /// Finds how far the run in a folder has got. It makes nothing, as the data may yet be bad.
  Start claim(RunFolder& folder, bool has_folds) const {
    if (!command_.overwrite && folder.is_finished()) return Start::finished;
    if (std::error_code ignored; is_chief() && exists(folder.path(), ignored)) folder.lock();
    if (command_.overwrite) return Start::fresh;
    if (folder.can_resume()) return Start::resumed;
    // A trial that halving has stopped keeps its history, but not its checkpoints.
    if (is_chief() && supervision_ == nullptr) folder.require_unused(has_folds);
    return Start::fresh;
  }

  void confirm(const Job& job, const RunFolder& folder) const {
    folder.require_finished_with(job.model.metadata());
    // A kill may have come between the model's saving and this.
    if (is_chief()) folder.remove_checkpoints();
  }

  void begin(RunFolder& folder) {
    if (is_chief()) folder.lock();
    if (is_chief() && command_.overwrite) folder.remove_run();
    // Not earlier, so that Ctrl-C ends a download at once.
    if (!std::exchange(has_begun_, true)) alarms_.push_back(SuspendOnSignal());
  }

  void train_folds(const Job& whole, const RunFolder& folder) {
    cross_validate(whole, command_.folds, folder, [&](const data::Split& split, int fold) {
      RunFolder own = folder.fold(fold);
      const Start start = claim(own, false);
      TrainingData part = whole.data;
      part.train = split.train;
      part.val = split.validation;
      const Job job(command_, part, whole.recipe, weights_for(start));
      job.model.metadata().set("data", whole.model.metadata()["data"]);
      job.model.metadata().set("fold", std::to_string(fold));
      say(fmt::format("Fold {} of {}{}", fold, command_.folds,
                      start == Start::finished ? " is finished already." : ""));
      if (start == Start::finished) {
        confirm(job, own);
        job.model.load_weights(own.path());
        compile_classifier(job.model);
      } else {
        begin(own);
        train(job, own);
      }
      return job.model;
    });
    say("The final model, on all folds");
  }

  [[nodiscard]] FitOptions fit_options(const Job& job, const RunFolder& folder) const {
    FitOptions options;
    if (job.data.val) options.validation = job.recipe.prepared(*job.data.val);
    options.callbacks = {CsvLog(folder.history())};
    options.callbacks.insert(options.callbacks.end(), alarms_.begin(), alarms_.end());
    options.verbose = supervision_ == nullptr;
    options.checkpoints = {.folder = folder.checkpoints(),
                           .every_steps = command_.checkpoint_steps,
                           .every = command_.checkpoint_time};
    for (const auto& [key, value] : job.model.metadata())
      options.checkpoints.settings.set(as_option(key), value);
    // As it was asked for, since a strategy may be changed for one that has no bf16.
    options.checkpoints.settings.set("--precision", command_.running.precision);
    options.logs = {.folder = folder.logs()};
    return options;
  }

  void train(const Job& job, const RunFolder& folder) const {
    FitOptions options = fit_options(job, folder);
    for (const auto [first, end, is_frozen] : job.recipe.phases()) {
      if (first >= last_epoch(job)) break;
      job.model.set_trainable(true);
      if (is_frozen) job.model.layer(backbone_name).set_trainable(false);
      if (job.recipe.freeze_epochs > 0) {
        say(fmt::format("Training {} up to epoch {}", is_frozen ? "the head alone" : "all layers",
                        end));
      }
      // The schedule spans the whole phase, so a run that is cut short goes on as an unbroken one.
      job.compile(end - first);
      options.initial_epoch = first;
      options.epochs = std::min(end, last_epoch(job));
      job.model.fit(job.batches, options);
    }
    job.model.set_trainable(true);
    if (!is_cut_short(job)) finish(job, folder);
  }

  void finish(const Job& job, const RunFolder& folder) const {
    const std::vector<Findings> findings = examine(job, [&] {
      // Ranks could not agree on a moment here, and go on to the end.
      if (scope_.strategy().name() != "mpi" &&
          std::ranges::any_of(alarms_,
                              [](const Callback& alarm) { return alarm.should_suspend(); })) {
        throw Suspended("training is done and saved, but its report is not.");
      }
    });
    if (is_chief()) {
      const std::string title =
          std::filesystem::weakly_canonical(folder.path() / "x").parent_path().filename();
      std::vector<std::vector<std::string>> folds;
      if (command_.folds > 0 && !job.data.val) folds = read_csv(folder.folds());
      write_file(folder.report(),
                 make_report(job, title, read_csv(folder.history()), folds, findings));
    }
    job.model.save(folder.path(), {.overwrite = true});
    if (is_chief()) folder.remove_checkpoints();
  }

  void sum_up(const Job& job, const RunFolder& folder) const {
    report_skipped(job.data.train);
    if (!command_.val.empty()) report_skipped(*job.data.val);
    if (command_.running.profile) print_profile(scope_.strategy());
    note(fmt::format("Saved the run in {}, with a report in {}", command_.out,
                     folder.report().string()));
  }

  const TrainCommand& command_;
  const Supervision* supervision_;
  /// Before the strategy, since opening that counts towards a time limit.
  std::vector<Callback> alarms_;
  const Scope scope_ = make_strategy(command_.running).scope();
  bool has_begun_ = false;
};

}  // namespace

Scores train_trial(const TrainCommand& command, const Supervision& supervision) {
  return Trainer(command, &supervision).run();
}

Suspended with_advice(const std::string& what_happened, bool overwrite) {
  return Suspended(fmt::format("{}\n  Run the same command again{} to go on.", what_happened,
                               overwrite ? ", without --overwrite," : ""));
}

void run(const TrainCommand& command) {
  try {
    print_results(Trainer(command, nullptr).run(), false);
  } catch (const Suspended& suspended) {
    throw with_advice(suspended.message(), command.overwrite);
  }
}

}  // namespace lockstep::cli
