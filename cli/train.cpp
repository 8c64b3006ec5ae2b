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
  explicit Trainer(const TrainCommand& command) : command_(command), alarms_(own_alarms()) {}
  Trainer(const TrainCommand& command, const TrainingData& data, const Callback& supervisor)
      : command_(command), trial_data_(&data), alarms_{supervisor} {}

  /// Only the chief gets the scores.
  Scores run() && {
    RunFolder folder(command_.out);
    const Start start = claim(folder, command_.folds > 0);
    const Job job(command_, is_trial() ? *trial_data_ : TrainingData::open(command_),
                  weights_for(start));
    if (start == Start::finished) {
      confirm(job, folder);
      say(fmt::format("The run in {} is finished already.", command_.out));
    } else {
      begin(folder);
      say(announcement(job));
      if (!is_trial()) job.data.report_columns();
      // The final model has a checkpoint only once the folds are done.
      if (command_.folds > 0 && start == Start::fresh) train_folds(job, folder);
      train(job, folder);
      if (!is_trial()) sum_up(job, folder);
    }
    if (!is_chief()) return {};
    return last_scores(command_.folds > 0 ? folder.folds() : folder.history());
  }

 private:
  enum class Start : std::uint8_t { fresh, resumed, finished };

  [[nodiscard]] std::vector<Callback> own_alarms() const {
    if (command_.time_limit.count() > 0) return {TimeLimit(command_.time_limit)};
    return {};
  }
  [[nodiscard]] bool is_chief() const { return scope_.strategy().is_chief(); }
  [[nodiscard]] bool is_trial() const { return trial_data_ != nullptr; }
  static Job::Weights weights_for(Start start) {
    return start == Start::fresh ? Job::Weights::as_asked : Job::Weights::random;
  }
  void say(const std::string& line) const {
    if (!is_trial()) note(line);
  }

  /// Finds how far the run in a folder has got. It makes nothing, as the data may yet be bad.
  Start claim(RunFolder& folder, bool has_folds) const {
    if (!command_.overwrite && folder.is_finished()) return Start::finished;
    if (std::error_code ignored; is_chief() && exists(folder.path(), ignored)) folder.lock();
    if (command_.overwrite) return Start::fresh;
    if (folder.can_resume()) return Start::resumed;
    if (is_chief()) folder.require_unused(has_folds);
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
    options.callbacks = {CSVLogger(folder.history())};
    options.callbacks.insert(options.callbacks.end(), alarms_.begin(), alarms_.end());
    options.verbose = !is_trial();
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
      job.model.set_trainable(true);
      if (is_frozen) job.model.layer(backbone_name).set_trainable(false);
      if (job.recipe.freeze_epochs > 0) {
        say(fmt::format("Training {} up to epoch {}", is_frozen ? "the head alone" : "all layers",
                        end));
      }
      job.compile(end - first);
      options.initial_epoch = first;
      options.epochs = end;
      job.model.fit(job.batches, options);
    }
    job.model.set_trainable(true);
    finish(job, folder);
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
  /// Null for a run by itself, which opens its data once its folder is known to be free.
  const TrainingData* trial_data_ = nullptr;
  /// Before the strategy, since opening that counts towards a time limit.
  std::vector<Callback> alarms_;
  const Scope scope_ = make_strategy(command_.running).scope();
  bool has_begun_ = false;
};

}  // namespace

Scores train_trial(const TrainCommand& command, const TrainingData& data,
                   const Callback& supervisor) {
  return Trainer(command, data, supervisor).run();
}

Suspended with_advice(const std::string& what_happened, bool overwrite) {
  return Suspended(fmt::format("{}\n  Run the same command again{} to go on.", what_happened,
                               overwrite ? ", without --overwrite," : ""));
}

void run(const TrainCommand& command) {
  try {
    print_results(Trainer(command).run(), false);
  } catch (const Suspended& suspended) {
    throw with_advice(suspended.message(), command.overwrite);
  }
}

}  // namespace lockstep::cli
