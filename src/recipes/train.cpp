// Takes a job from its start, or from its last checkpoint, to a finished run.
#include "recipes/train.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "recipes/flat_record.hpp"
#include "recipes/folds.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/report/report.hpp"
#include "recipes/run.hpp"
#include "strategy/ranks.hpp"
#include "train/saved_facts.hpp"
#include "train/settings.hpp"

namespace lockstep::recipes {
namespace {

enum class Start : std::uint8_t { fresh, resumed, finished };

Job::Weights weights_for(Start start, const RunFolder& folder, const Recipe& recipe) {
  if (start == Start::fresh) return Job::Weights::as_asked;
  // Release 0.1 began every network but EfficientNet with its usual scaling, whatever the weights.
  const bool has_usual_scaling = recipe.options.model->find("efficientnet") == std::string::npos &&
                                 !folder.checkpoint_settings().contains(record_key);
  return has_usual_scaling ? Job::Weights::random : Job::Weights::for_resuming;
}

std::string announcement(const Job& job, const Record& record) {
  std::vector<std::size_t> counts;
  for (const auto& [head, classes] : job.data.heads) counts.push_back(classes.size());
  const std::string width =
      job.data.is_table() ? fmt::format("{} columns and ", job.data.columns.size()) : "";
  return fmt::format("Training on {} {} of {}{} classes, with{} {}", job.data.train.examples(),
                     job.recipe.unit(), width, fmt::join(counts, " + "),
                     spelled(job.recipe.summary), OptionName("precision", record.precision.actual));
}

class Trainer {
 public:
  explicit Trainer(const Options& options, std::vector<Callback> callbacks)
      : options_(options), callbacks_(std::move(callbacks)) {}

  /// `open` is called once the folder is known to be free.
  Run run(const std::function<TrainingData()>& open) && {
    RunFolder folder(out_folder(options_));
    const Start start = claim(folder, options_.folds.has_value());
    const TrainingData data = open();
    const Recipe recipe(options_, data);
    Record record{.options = recipe.options,
                  .data = data.identify(data.train),
                  .has_val = data.has_own_val,
                  .precision = precision_of(asked_, scope_.strategy())};
    if (start == Start::finished) {
      Run finished = reopen(folder, record);
      say(fmt::format("The run in {} is finished already.", folder.path().string()));
      return finished;
    }
    const Job job(data, recipe, weights_for(start, folder, recipe));
    Named<std::string> settings = begin(folder, record);
    say(announcement(job, record));
    if (options_.verbose) data.report_columns();
    // The final model has a checkpoint only once the folds are done.
    if (options_.folds && start == Start::fresh) record.scores = train_folds(job, record, folder);
    train(job, record, std::move(settings), folder);
    if (options_.verbose) sum_up(data, folder);
    return make_run(folder.path(), job.model);
  }

 private:
  void say(const std::string& line) const {
    if (options_.verbose) note(line);
  }

  /// Finds how far the run in a folder has got. It makes nothing, as the data may yet be bad.
  Start claim(RunFolder& folder, bool has_folds) const {
    if (!options_.overwrite && folder.is_finished()) return Start::finished;
    if (std::error_code ignored; is_chief() && exists(folder.path(), ignored)) folder.lock();
    if (options_.overwrite) return Start::fresh;
    if (folder.can_resume()) return Start::resumed;
    if (is_chief()) folder.require_unused(has_folds);
    return Start::fresh;
  }

  static Run reopen(const RunFolder& folder, const Record& record) {
    Run run = folder.open_finished(record);
    // A kill may have come between the model's saving and this.
    if (is_chief()) folder.remove_checkpoints();
    return run;
  }

  /// Takes the folder over. An unfinished run there must be the one that `record` describes, which
  /// then gets the scores of its folds. Returns the settings that its checkpoints have, if any.
  Named<std::string> begin(RunFolder& folder, Record& record) {
    Named<std::string> settings;
    on_chief(scope_.strategy(), "begin", [&] {
      folder.lock();
      if (options_.overwrite) folder.remove_run();
      settings = folder.checkpoint_settings();
      if (settings.empty()) return;
      const Record stored = record_in_checkpoint(settings);
      const std::string work = "the run in " + folder.path().string();
      require_same_settings(work, identity_of(stored), identity_of(record));
      require_resumable(work, stored.precision, record.precision);
      record.scores = stored.scores;
      if (options_.folds && record.fold == 0 && record.scores.empty()) {
        record.scores = scores_in_last_row(folder.folds());
      }
    });
    // Not earlier, so that Ctrl-C ends a download at once.
    if (options_.suspend_on_signal && !std::exchange(listens_, true)) {
      callbacks_.push_back(SuspendOnSignal());
    }
    return settings;
  }

  Scores train_folds(const Job& whole, const Record& of_whole, const RunFolder& folder) {
    const auto train_fold = [&](const data::Split& split, int fold) {
      RunFolder own = folder.fold(fold);
      const Start start = claim(own, false);
      Record record = of_whole;
      record.fold = fold;
      say(fmt::format("Fold {} of {}{}", fold, *options_.folds,
                      start == Start::finished ? " is finished already." : ""));
      if (start == Start::finished) return reopen(own, record).model();
      TrainingData part = whole.data;
      part.train = split.train;
      part.val = split.validation;
      const Job job(part, whole.recipe, weights_for(start, own, whole.recipe));
      Named<std::string> settings = begin(own, record);
      train(job, record, std::move(settings), own);
      return job.model;
    };
    Scores means = cross_validate(whole, folder, train_fold);
    say("The final model, on all folds");
    return means;
  }

  [[nodiscard]] FitOptions fit_options(const Job& job, const RunFolder& folder) const {
    FitOptions options;
    if (job.data.val) options.validation = job.recipe.prepared(*job.data.val);
    options.callbacks = {CSVLogger(folder.history())};
    options.callbacks.insert(options.callbacks.end(), callbacks_.begin(), callbacks_.end());
    options.verbose = options_.verbose;
    options.checkpoints.folder = folder.checkpoints();
    const Interval& interval = *job.recipe.options.checkpoint_every;
    if (const auto* steps = std::get_if<std::int64_t>(&interval)) {
      options.checkpoints.every_steps = *steps;
    } else {
      options.checkpoints.every = std::get<Seconds>(interval);
    }
    options.logs = {.folder = folder.logs()};
    return options;
  }

  void train(const Job& job, Record record, Named<std::string> settings,
             const RunFolder& folder) const {
    FitOptions options = fit_options(job, folder);
    if (settings.empty()) settings.set(record_key, encode(record));
    options.checkpoints.settings = std::move(settings);
    History history;
    for (const auto [first, end, is_frozen] : job.recipe.phases()) {
      job.model.set_trainable(true);
      if (is_frozen) job.model.layer(backbone_layer).set_trainable(false);
      if (job.recipe.options.freeze_epochs > 0) {
        say(fmt::format("Training {} up to epoch {}", is_frozen ? "the head alone" : "all layers",
                        end));
      }
      job.compile(end - first);
      options.initial_epoch = first;
      options.epochs = end;
      history = job.model.fit(job.batches, options);
    }
    job.model.set_trainable(true);
    if (record.scores.empty()) record.scores = history.back();
    write_report(job, folder, [&] { throw_if_suspended(); });
    job.save(record, folder.path());
    if (is_chief()) folder.remove_checkpoints();
  }

  void throw_if_suspended() const {
    // Ranks could not agree on a moment here, and go on to the end.
    if (scope_.strategy().name() == "mpi") return;
    for (const Callback& callback : callbacks_) {
      if (!callback.should_suspend || !callback.should_suspend()) continue;
      throw Suspended("training is done and saved, but its report is not.");
    }
  }

  static void sum_up(const TrainingData& data, const RunFolder& folder) {
    report_skipped(data.train);
    if (data.has_own_val) report_skipped(*data.val);
    note(fmt::format("Saved the run in {}, with a report in {}", folder.path().string(),
                     folder.report().string()));
  }

  const Options& options_;
  std::vector<Callback> callbacks_;
  const Strategy asked_ = make_strategy(options_.running);
  const Scope scope_ = keeping_precision(asked_, [&] {
                         return options_.overwrite
                                    ? std::nullopt
                                    : RunFolder(out_folder(options_)).precision_so_far();
                       }).scope();
  bool listens_ = false;
};

}  // namespace

std::vector<Callback> alarms_for(const Options& options) {
  std::vector<Callback> alarms;
  if (options.time_limit) alarms.push_back(TimeLimit(*options.time_limit));
  if (options.should_suspend) alarms.push_back({.should_suspend = options.should_suspend});
  return alarms;
}

std::filesystem::path out_folder(const Options& options) {
  if (!options.out) fail(ErrorKind::usage, "{} is required.", OptionName("out"));
  return *options.out;
}

Scores train_trial(const Options& options, const TrainingData& data, const Callback& watcher) {
  return Trainer(options, {watcher}).run([&] { return data; }).scores();
}

Run train(const std::string& data, const Options& options, Location where) {
  const CallSite site(where);
  const Options given = validated(options);
  (void)out_folder(given);
  // The alarms come before the strategy, since opening that counts towards a time limit.
  return Trainer(given, alarms_for(given)).run([&] { return TrainingData::open(data, given); });
}

}  // namespace lockstep::recipes
