// A scan of the recipe's options: each trial is a run of `train`, in a folder of its own.
#include <fmt/format.h>

#include <mutex>
#include <numbers>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/file.hpp"
#include "recipes/doubts.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/presets.hpp"
#include "recipes/recipe.hpp"
#include "recipes/run_folder.hpp"
#include "recipes/scan_data.hpp"
#include "recipes/scan_metric.hpp"
#include "recipes/scan_settings.hpp"
#include "recipes/train.hpp"
#include "train/model_state.hpp"
#include "tune/scan.hpp"
#include "tune/trial.hpp"

namespace lockstep::recipes {
namespace {

using Clock = std::chrono::steady_clock;
using Point = Named<std::string>;

constexpr int halving_factor = 3;
constexpr std::chrono::seconds between_progress_lines(15);

Options at_point(Options options, const Point& point) {
  for (const auto& [name, value] : point) {
    const OptionRow& row = find_option(name);
    try {
      assign(row, options, split_items(row, value, '+'));
    } catch (const Error& error) {
      fail_from(error, "cannot try {}={}: {}", name, value, error.problem());
    }
  }
  return validated(options);
}

/// Enough to show that an option takes all of a range. A whole number is refused its middle.
std::vector<tune::Value> samples_of(const tune::Range& range) {
  if (range.kind == tune::Range::Kind::list) return range.list;
  return {range.low, range.high, range.low + (range.high - range.low) / std::numbers::pi};
}

/// A value that its option does not take is an error now, and not hours into the scan. Returns the
/// first value of each range.
Point check_space(const tune::Space& space, const Options& options, const ScanOptions& scanning) {
  Point first;
  std::vector<std::string> tried;
  for (const auto& [name, range] : space) {
    const OptionRow& row = find_option(name);
    if (row.role == Role::shared) {
      fail(ErrorKind::usage, "{} cannot be tried: all trials share it.", OptionName(row.name));
    }
    if (std::ranges::count(tried, row.name) > 0) {
      fail(ErrorKind::usage, "{} is tried twice.", OptionName(row.name),
           Hint("List all its values in one range."));
    }
    tried.push_back(row.name);
    for (const tune::Value& value : samples_of(range)) {
      (void)at_point(options, {{name, value.text}});
      if (!first.contains(name)) first.set(name, value.text);
    }
    if (range.kind != tune::Range::Kind::list && (scanning.trials == 0 || scanning.fraction > 0)) {
      fail(ErrorKind::usage, "the range of {} makes no grid.", name,
           Hint("Give {}, and no {}.", OptionName("trials", "N"), OptionName("fraction")));
    }
  }
  return first;
}

/// `data` is as the `first` trial has it.
tune::ScanOptions tuning_options(const TrainingData& data, const Options& given,
                                 const Options& first, const ScanOptions& scanning) {
  if (given.verbose) data.describe();
  report_skipped(data.train);
  try {
    warn_of_doubts(data, Recipe(first, data));
  } catch (const Error& error) {
    // Other trials may have options that fit together.
    if (error.kind() == ErrorKind::interrupted) throw;
  }
  return {.metric = choose_metric(scanning.metric, data.heads, first),
          .trials = scanning.trials,
          .fraction = scanning.fraction,
          .seed = given.seed.value_or(*usual_options().seed),
          .halving = scanning.halving ? halving_factor : 0,
          .parallel = scanning.parallel,
          .threads = given.running.threads.value_or(0),
          .settings = scan_settings(given, data),
          .overwrite = given.overwrite,
          .verbose = given.verbose};
}

/// A trial's run, and those of halving's early rounds.
io::Paths files_of_trial(const std::filesystem::path& folder) {
  io::Paths files;
  for (const std::filesystem::path& inner : io::entries_of(folder)) {
    if (!inner.filename().string().starts_with("epochs-") || is_symlink(inner)) continue;
    std::ranges::copy(RunFolder(inner).own_files(), std::back_inserter(files));
  }
  std::ranges::copy(RunFolder(folder).own_files(), std::back_inserter(files));
  return files;
}

/// Fails unless a step compiles and fits for the first point, or for one that differs from it in
/// one value.
void require_a_sound_point(ScanData& data, const Options& given, const tune::Space& space,
                           const Point& first) {
  std::exception_ptr first_error;
  for (const auto& [name, range] : space) {
    for (const tune::Value& value : samples_of(range)) {
      try {
        Point point = first;
        point.set(name, value.text);
        Options options = at_point(given, point);
        const TrainingData opened = data.open_for(options);
        const Scope scope = make_strategy(running_options(options)).scope();
        return Job(opened, Recipe(options, opened), Job::Weights::as_asked).require_memory();
      } catch (const Error&) {
        if (!first_error) first_error = std::current_exception();
      }
    }
  }
  if (first_error) std::rethrow_exception(first_error);
}

/// Asks the alarms, for trials on any thread.
class SharedAlarms {
 public:
  explicit SharedAlarms(std::vector<Callback> alarms) : alarms_(std::move(alarms)) {}

  void listen_for_signals() { alarms_.push_back(SuspendOnSignal()); }

  bool ring() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(alarms_,
                               [](const Callback& alarm) { return alarm.should_suspend(); });
  }

 private:
  std::mutex mutex_;
  std::vector<Callback> alarms_;
};

/// Where a round of halving trains for fewer epochs than the trial's whole run.
std::filesystem::path short_run(const tune::Trial& trial, int epochs) {
  return trial.folder() / fmt::format("epochs-{}", epochs);
}

/// An early round is a whole run of fewer epochs, and not the start of the long one: scores taken
/// before the rate has decayed are noisy, and biased against small batches and high rates.
Scores train_round(ScanData& shared, Options options, const tune::Trial& trial,
                   const Callback& watcher, FeatureStore& features) {
  const TrainingData data = shared.open_for(options);
  const Options settled = Recipe(options, data).options;
  const int full = *settled.epochs;
  // A round that ended before `best` fine-tunes could not tell the trials apart.
  const int least = options.preset == best_preset ? std::min(*settled.freeze_epochs + 1, full) : 1;
  const int epochs = std::max(trial.epochs(full), least);
  options.out = epochs < full ? short_run(trial, epochs) : trial.folder();
  options.epochs = epochs;
  if (options.freeze_epochs && options.preset != best_preset) {
    options.freeze_epochs = static_cast<int>(std::int64_t{*options.freeze_epochs} * epochs / full);
  }
  // The scan sees to these three.
  options.overwrite = options.verbose = options.suspend_on_signal = false;
  Scores scores = train_trial(options, data, watcher, features);
  int in_all = epochs;
  for (int earlier = 1; earlier < epochs; ++earlier) {
    if (exists(short_run(trial, earlier))) in_all += earlier;
  }
  scores.set("epochs_trained", in_all);
  return scores;
}

Scores run_trial(ScanData& data, const Options& options, const tune::Trial& trial,
                 SharedAlarms& alarms, FeatureStore& features) {
  Clock::time_point last_line = Clock::now();
  const auto show_progress = [&](const FitProgress& progress) {
    if (!options.verbose || Clock::now() - last_line < between_progress_lines) return;
    last_line = Clock::now();
    note(fmt::format("trial {} is at step {}/{} of epoch {}/{}", trial.number(), progress.step,
                     progress.steps, progress.epoch + 1,
                     compiled_state(progress.model, "fit").epochs_in_all));
  };
  const Callback watcher{.after_step = show_progress,
                         .should_suspend = [&] { return alarms.ring(); }};
  return train_round(data, options, trial, watcher, features);
}

}  // namespace

tune::Results scan(const std::string& data, const tune::Space& space, const Options& options,
                   const ScanOptions& scan_options, Location where) {
  const CallSite site(where);
  const Options given = with_metric(validated(options), scan_options.metric);
  const std::filesystem::path folder = out_folder(given);
  SharedAlarms alarms(alarms_for(given));
  const Point first_point = check_space(space, given, scan_options);
  Options first = at_point(given, first_point);
  if (make_strategy(first.running).name().starts_with("mpi")) {
    fail(ErrorKind::usage, "a scan runs in one process, and not under MPI.",
         Hint("Use {}.", OptionName("parallel", "N")));
  }
  const auto stored = given.overwrite ? std::nullopt : tune::stored_settings(folder);
  ScanData shared(data, first, stored && !stored->contains(digest_setting));
  const TrainingData opened = shared.open_for(first);
  const tune::ScanOptions tuning = tuning_options(opened, given, first, scan_options);
  prepare_folder(folder);
  io::require_folder_or_nothing(folder / "features");
  if (given.suspend_on_signal) alarms.listen_for_signals();
  FeatureStore features(folder / "features");
  const auto attempt = [&](const tune::Trial& trial) {
    Point point;
    for (const std::string& name : space.names()) point.set(name, trial.text(name));
    try {
      return run_trial(shared, at_point(given, point), trial, alarms, features);
    } catch (const tune::Misuse&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::suspended || error.kind() == ErrorKind::interrupted ||
          io::is_fault_of_storage(std::current_exception())) {
        throw;
      }
      // An image that has gone, or a file that is in the way, is no fault of this point.
      if (error.kind() == ErrorKind::already_exists ||
          system_cause(error.cause()) == std::errc::no_such_file_or_directory) {
        throw tune::Misuse(error.kind(), error.problem(), {.hint = error.hint()});
      }
      // The record gets no source line, which would be the same for every trial.
      throw std::runtime_error(error.message());
    }
  };
  const auto before_clearing = [&](const io::Paths& files) {
    opened.inputs.require_spared("overwrite", files);
    if (given.overwrite) require_a_sound_point(shared, given, space, first_point);
  };
  tune::Results results = tune::run_scan(folder, space, attempt, tuning,
                                         {shown_scan_settings, files_of_trial, before_clearing});
  features.remove();
  if (given.verbose) {
    note(fmt::format("Trial {} has the best {}. Its run is in {}, and a report of all in {}",
                     results.best().number, tuning.metric.name, (folder / "best").string(),
                     (folder / "report.html").string()));
  }
  return results;
}

}  // namespace lockstep::recipes
