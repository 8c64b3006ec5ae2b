// Takes a job from its start, or from its last checkpoint, to a finished run.
#include "recipes/train.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "io/file.hpp"
#include "recipes/doubts.hpp"
#include "recipes/flat_record.hpp"
#include "recipes/folds.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/phases.hpp"
#include "recipes/presets.hpp"
#include "recipes/report/report.hpp"
#include "recipes/run.hpp"
#include "recipes/sizing.hpp"
#include "recipes/thresholds.hpp"
#include "strategy/ranks.hpp"
#include "train/saved_facts.hpp"
#include "train/settings.hpp"
#include "train/suspension.hpp"

namespace lockstep::recipes {
namespace {

using Clock = std::chrono::steady_clock;

enum class Start : std::uint8_t { fresh, resumed, finished };

Job::Weights weights_for(Start start, const RunFolder& folder, const Recipe& recipe) {
  if (start == Start::fresh) return Job::Weights::as_asked;
  const auto latest = folder.latest_checkpoint();
  if (!latest) {
    fail(ErrorKind::bad_data, "every checkpoint in {} is damaged.", Subject(folder.checkpoints()),
         Hint("Copy them again, or remove them to start anew."));
  }
  if (!latest->settings.contains(record_key)) {
    // Release 0.1 began every network but EfficientNet with its usual scaling, whatever the
    // weights.
    const bool is_efficientnet = recipe.options.model->find("efficientnet") != std::string::npos;
    return is_efficientnet ? Job::Weights::for_resuming : Job::Weights::random;
  }
  const bool holds_heads_alone =
      latest->first_epoch == 0 && !record_in_checkpoint(latest->settings).backbone.empty();
  return holds_heads_alone ? Job::Weights::as_asked : Job::Weights::for_resuming;
}

std::string announcement(const Job& job, const Record& record) {
  const std::string width =
      job.data.is_table() ? fmt::format("{} columns and ", job.data.columns.size()) : "";
  return fmt::format(
      "Training on {} {} of {}{}, with{} {}{}", job.data.train.examples(), job.recipe.unit(), width,
      job.data.outputs(), spelled(job.recipe.summary),
      OptionName("precision", record.precision.actual),
      record.precision.exact_on.empty() ? "" : ", exact on " + record.precision.exact_on);
}

/// What a run's checkpoints say about how it goes on.
struct Resumption {
  /// The chief's alone, and none for a new run.
  Named<std::string> settings{};
  bool is_past_first_phase = false;
};

class Trainer {
 public:
  /// With a deadline, `best` is sized to meet it. A scan warns of its data once for all trials.
  Trainer(const Options& options, std::vector<Callback> alarms, FeatureStore& features,
          bool is_trial, std::optional<Clock::time_point> deadline = std::nullopt)
      : options_(options),
        alarms_(std::move(alarms)),
        features_(features),
        is_trial_(is_trial),
        deadline_(deadline) {}

  /// `open` is called once the folder is known to be free, with whether its run is a legacy one.
  Run run(const std::function<TrainingData(bool is_legacy)>& open) && {
    RunFolder folder(out_folder(options_));
    const Start start = claim(folder, cross_validates(options_) ? options_.folds.value_or(1) : 0);
    const std::optional<Record> earlier = earlier_record(folder);
    const TrainingData data = open(on_any_rank(
        scope_.strategy(), earlier && !earlier->data.empty() && earlier->digest.empty()));
    Record record{.data = data.identify(data.train),
                  .has_val = data.has_own_val,
                  .precision = precision_of(asked_, scope_.strategy()),
                  .digest = data.digest,
                  .val_digest = data.val_digest,
                  .split = data.split_digest};
    const Recipe recipe = settle_for(data, earlier, record);
    if (start == Start::finished) {
      Run finished = reopen(folder, record);
      const bool lacks_exactness =
          asked_.is_exact() && earlier && earlier->precision.exact_on.empty();
      say(fmt::format("The run in {} is finished already{}.", folder.path().string(),
                      lacks_exactness ? ", and was not exact" : ""));
      return finished;
    }
    if (options_.fold_column && cross_validates(options_)) {
      on_chief(scope_.strategy(), "room", [&] { folder.require_room(*recipe.options.folds); });
    }
    Job job(data, recipe, weights_for(start, folder, recipe));
    if (recipe.phases().front().keeps_features) record.backbone = digest_of_backbone(job.model);
    if (options_.overwrite) require_fit_to_replace(job, folder);
    const Resumption resumption = begin(folder, job, record);
    if (options_.verbose) data.describe();
    say(announcement(job, record));
    if (!is_trial_ && start == Start::fresh) {
      on_chief(scope_.strategy(), "doubts", [&] { warn_of_doubts(data, recipe); });
    }
    if (!options_.preset && !options_.model && !options_.from && recipe.has_photos &&
        recipe.options.model == "resnet18") {
      say(fmt::format("For a better score, try {}, or in more time {}.",
                      OptionName("preset", "fast"), OptionName("preset", best_preset)));
    }
    if (!record.backbone.empty() && !resumption.is_past_first_phase) {
      job.kept = features_.features_for(
          job, record.backbone, [&] { return on_any_rank(scope_.strategy(), should_suspend()); });
    }
    // The final model has a checkpoint only once the folds are done.
    if (cross_validates(options_) && start == Start::fresh)
      record.scores = train_folds(job, record, folder);
    if (is_average(record)) {
      job.model = average_of_folds(job, record.backbone, folder);
      finish(job, record, 0, folder);
    } else {
      if (cross_validates(options_) && start == Start::fresh) say("The final model, on all folds");
      train(job, record, resumption, folder);
    }
    if (options_.verbose) sum_up(data, folder);
    return make_run(folder.path(), job.model);
  }

 private:
  void say(const std::string& line) const {
    if (options_.verbose) note(line);
  }

  /// Finds how far the run in a folder has got. It makes nothing, as the data may yet be bad.
  Start claim(RunFolder& folder, int folds) const {
    if (!options_.overwrite && folder.is_finished()) return Start::finished;
    const bool resumes = !options_.overwrite && folder.can_resume();
    if (std::error_code ignored; is_chief() && exists(folder.path(), ignored)) {
      folder.lock();
      folder.require_room(folds);
      if (!resumes) folder.require_no_stray_checkpoint();
      if (!resumes && !options_.overwrite) folder.require_unused(folds > 0);
    }
    return resumes ? Start::resumed : Start::fresh;
  }

  /// The chief's alone.
  [[nodiscard]] std::optional<Record> earlier_record(const RunFolder& folder) const {
    std::optional<Record> record;
    on_chief(scope_.strategy(), "the run's record", [&] {
      if (!options_.overwrite) record = folder.record_so_far();
    });
    return record;
  }

  /// An old run goes only if it is no input, and if the new one's step compiles and has the memory.
  void require_fit_to_replace(const Job& job, const RunFolder& folder) const {
    io::Paths old;
    on_chief(scope_.strategy(), "the old run", [&] {
      old = folder.own_files();
      InputFiles inputs = job.data.inputs;
      if (options_.weights) inputs.add(*options_.weights);
      if (options_.from) inputs.add(RunFolder(*options_.from).config());
      inputs.require_spared("overwrite", old);
    });
    if (on_any_rank(scope_.strategy(), !old.empty())) job.require_memory();
  }

  /// Settles the options into the record. A run that was sized keeps its epochs, whatever the time
  /// limit of a later start.
  Recipe settle_for(const TrainingData& data, const std::optional<Record>& then,
                    Record& record) const {
    Recipe recipe(options_, data);
    if (options_.preset == best_preset && !options_.epochs) {
      Arrays earlier;
      if (then) {
        earlier.set("epochs", Array::scalar(then->is_sized ? then->options.epochs.value_or(0) : 0));
      }
      earlier = broadcast_from_chief(scope_.strategy(), earlier);
      int epochs = earlier.empty() ? 0 : static_cast<int>(earlier["epochs"].item());
      if (earlier.empty() && deadline_) {
        epochs = epochs_that_fit(data, recipe, *deadline_);
        if (epochs < recipe.options.epochs) {
          say(fmt::format(
              "{} leaves time for {} of {} epochs{}.", OptionName("time_limit"), epochs,
              *recipe.options.epochs,
              epochs == recipe.options.freeze_epochs ? ", and none for fine-tuning" : ""));
        }
      }
      record.is_sized = epochs > 0;
      if (record.is_sized) {
        Options sized =
            epochs == recipe.options.freeze_epochs ? without_fine_tuning(options_) : options_;
        sized.epochs = epochs;
        recipe = Recipe(sized, data);
      }
    }
    record.options = recipe.options;
    return recipe;
  }

  static Run reopen(const RunFolder& folder, const Record& record) {
    Run run = folder.open_finished(record);
    // A kill may have come between the model's saving and this.
    if (is_chief()) folder.remove_checkpoints();
    return run;
  }

  /// Takes the folder over. An unfinished run there must be the one that `record` describes, which
  /// then gets the scores of its folds.
  Resumption begin(RunFolder& folder, Job& job, Record& record) {
    Resumption resumption;
    bool keeps_none = false;
    on_chief(scope_.strategy(), "begin", [&] {
      folder.lock();
      if (options_.overwrite) folder.remove_run();
      const auto latest = folder.latest_checkpoint();
      if (!latest || latest->settings.empty()) return;
      resumption = {latest->settings, latest->first_epoch > 0};
      const Record stored = record_in_checkpoint(latest->settings);
      const std::string work = "the run in " + folder.path().string();
      require_same_settings(work, identity_of(stored), identity_of(record));
      require_resumable(work, stored.precision, record.precision);
      keeps_none = stored.backbone.empty();
      if (!keeps_none && !resumption.is_past_first_phase && stored.backbone != record.backbone) {
        fail("the weights {} have changed since {} began.",
             Subject(options_.from ? *options_.from : *record.options.weights), work,
             Hint("Put the first ones back, or pass {}.", OptionName("overwrite")));
      }
      record.backbone = stored.backbone;
      record.scores = stored.scores;
      if (cross_validates(options_) && record.fold == 0 && record.scores.empty()) {
        record.scores = scores_in_last_row(folder.folds());
      }
    });
    resumption.is_past_first_phase = on_any_rank(scope_.strategy(), resumption.is_past_first_phase);
    if (on_any_rank(scope_.strategy(), keeps_none)) {
      job.recipe.may_keep_features = false;
      record.backbone.clear();
    }
    // Not earlier, so that Ctrl-C ends a download at once.
    if (options_.suspend_on_signal && !std::exchange(listens_, true)) {
      alarms_.push_back(SuspendOnSignal());
    }
    return resumption;
  }

  Scores train_folds(const Job& whole, const Record& of_whole, const RunFolder& folder) {
    const auto train_fold = [&](const data::Split& split, int fold) {
      RunFolder own = folder.fold(fold);
      const Start start = claim(own, 0);
      Record record = of_whole;
      record.fold = fold;
      say(fmt::format("Fold {} of {}{}", fold, whole.data.folds.size(),
                      start == Start::finished ? " is finished already." : ""));
      if (start == Start::finished) return reopen(own, record).model();
      TrainingData part = whole.data;
      part.train = split.train;
      part.val = split.validation;
      part.fold = fold;
      const bool shares_backbone = start == Start::fresh && whole.ends_on_features();
      Job job(part, whole.recipe, weights_for(start, own, whole.recipe),
              shares_backbone ? std::optional(whole.model.layer(backbone_layer)) : std::nullopt);
      const Resumption resumption = begin(own, job, record);
      if (!record.backbone.empty() && !resumption.is_past_first_phase) {
        job.kept = {whole.kept->train, whole.kept->train};
      }
      train(job, record, resumption, own);
      return job.model;
    };
    return cross_validate(whole, of_whole.backbone, folder, train_fold);
  }

  void train(const Job& job, Record record, const Resumption& resumption, const RunFolder& folder) {
    Named<std::string> settings = resumption.settings;
    if (settings.empty()) settings.set(record_key, encode(record));
    std::vector<Callback> callbacks = alarms_;
    callbacks.push_back({.after_epoch = [this](FitProgress&) { has_got_on_ = true; }});
    const auto [epoch, scores] = fit_phases(job, folder, settings, callbacks);
    if (record.scores.empty()) record.scores = scores;
    finish(job, record, epoch, folder);
  }

  /// `epoch` is as in `write_report`.
  void finish(const Job& job, const Record& record, int epoch, const RunFolder& folder) const {
    choose_thresholds(job, folder);
    job.save(record, folder.path());
    try {
      write_report(job, epoch, folder, [&] { throw_if_suspended(); });
    } catch (const Error& error) {
      // For these, the checkpoints stay, and the next start makes the report.
      if (error.kind() == ErrorKind::suspended || error.kind() == ErrorKind::interrupted ||
          io::is_fault_of_storage(std::current_exception())) {
        throw;
      }
      if (is_chief()) log_warning("The model is saved, but has no report: {}", error.message());
    }
    if (is_chief()) folder.remove_checkpoints();
  }

  [[nodiscard]] bool should_suspend() const {
    return std::ranges::any_of(alarms_, [](const Callback& alarm) {
      return alarm.should_suspend && alarm.should_suspend();
    });
  }

  void throw_if_suspended() const {
    // Ranks could not agree on a moment here, and go on to the end.
    if (scope_.strategy().name().starts_with("mpi") || !should_suspend()) return;
    // A start that has only the report to do gets through it, or no start ever would.
    if (!has_got_on_ && !signal_has_come()) return;
    throw Suspended("training is done and the model is saved, but its report is not.");
  }

  static void sum_up(const TrainingData& data, const RunFolder& folder) {
    report_skipped(data.train);
    if (data.has_own_val) report_skipped(*data.val);
    note(fmt::format(
        "Saved the run in {}{}", folder.path().string(),
        io::is_taken(folder.report()) ? ", with a report in " + folder.report().string() : ""));
  }

  const Options& options_;
  std::vector<Callback> alarms_;
  FeatureStore& features_;
  bool is_trial_;
  std::optional<Clock::time_point> deadline_;
  const Strategy asked_ = make_strategy(running_options(options_));
  const Scope scope_ = keeping_precision(asked_, [&]() -> std::optional<Precision> {
                         const RunFolder folder(out_folder(options_));
                         if (options_.overwrite || folder.is_finished()) return std::nullopt;
                         const std::optional<Record> then = folder.record_so_far();
                         return then ? std::optional(then->precision) : std::nullopt;
                       }).scope();
  bool listens_ = false;
  /// Whether an epoch has ended since this start.
  bool has_got_on_ = false;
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

Scores train_trial(const Options& options, const TrainingData& data, const Callback& watcher,
                   FeatureStore& features) {
  return Trainer(options, {watcher}, features, true).run([&](bool) { return data; }).scores();
}

Run train(const std::string& data, const Options& options, Location where) {
  const CallSite site(where);
  const Options given = validated(options);
  FeatureStore features(RunFolder(out_folder(given)).features());
  std::optional<Clock::time_point> deadline;
  if (given.time_limit) {
    deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                  std::min<Seconds>(*given.time_limit, std::chrono::years(1)));
  }
  // The alarms come before the strategy, since opening that counts towards a time limit.
  return Trainer(given, alarms_for(given), features, false, deadline).run([&](bool is_legacy) {
    return TrainingData::open(data, given, is_legacy);
  });
}

}  // namespace lockstep::recipes
