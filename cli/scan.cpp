// `lockstep scan`: each trial is a run of `train`, in a folder of its own.
#include <fmt/core.h>

#include <charconv>
#include <iostream>
#include <mutex>
#include <numbers>

#include "lockstep/tune.hpp"
#include "output.hpp"
#include "recipe.hpp"
#include "sources.hpp"
#include "train.hpp"

namespace lockstep::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string>;

constexpr int halving_factor = 3;
constexpr double usual_val_split = 0.2;
constexpr std::chrono::seconds between_progress_lines(15);

/// Without the spaces around each part.
Words split(std::string_view text, char separator) {
  Words parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    std::string& part = parts.emplace_back(text.substr(0, end));
    part.erase(part.find_last_not_of(' ') + 1).erase(0, part.find_first_not_of(' '));
  }
  return parts;
}

template <class T>
T parse_number(const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  throw Error(
      fmt::format("\"{}\" is not a {}number.", text, std::is_integral_v<T> ? "whole " : ""));
}

tune::Range parse_range(const std::string& text) {
  const Words parts = split(text, ':');
  if (parts[0] == "steps") {
    if (parts.size() != 4) throw Error("expected steps:FIRST:END:COUNT, such as steps:20:50:5.");
    return tune::steps(parse_number<double>(parts[1]), parse_number<double>(parts[2]),
                       parse_number<int>(parts[3]));
  }
  if (parts[0] == "uniform" || parts[0] == "log-uniform") {
    if (parts.size() != 3) throw Error(fmt::format("expected {}:LOW:HIGH.", parts[0]));
    const auto low = parse_number<double>(parts[1]);
    const auto high = parse_number<double>(parts[2]);
    return parts[0] == "uniform" ? tune::uniform(low, high) : tune::log_uniform(low, high);
  }
  const Words values = split(text, ',');
  for (const std::string& value : values) {
    if (value.empty()) throw Error("a value is empty.\n  List them as A,B,C.");
    if (std::ranges::count(values, value) > 1) throw Error(value + " is listed twice.");
  }
  return std::vector<tune::Value>(values.begin(), values.end());
}

/// Enough to show that an option takes all of a range. A whole number is refused its middle.
std::vector<tune::Value> samples_of(const tune::Range& range) {
  if (range.kind == tune::Range::Kind::list) return range.list;
  return {range.low, range.high, range.low + (range.high - range.low) / std::numbers::pi};
}

/// A value that its option does not take is an error now, and not hours into the scan.
tune::Space parse_space(const ScanCommand& command) {
  tune::Space space;
  for (const auto& [name, text] : command.tries) {
    try {
      space.set(name, parse_range(text));
    } catch (const Error& error) {
      throw UsageError(fmt::format("--try {}={}: {}", name, text, error.message()));
    }
    for (const tune::Value& value : samples_of(space[name])) {
      (void)with_options(command.training, {{name, value.text}});
    }
    if (space[name].kind != tune::Range::Kind::list &&
        (command.trials == 0 || command.fraction > 0)) {
      throw UsageError(fmt::format(
          "--try {}={} makes no grid.\n  Give --trials N, and no --fraction.", name, text));
    }
  }
  return space;
}

TrainCommand command_for(const ScanCommand& command, const Named<std::string>& values) {
  TrainCommand training = with_options(command.training, values);
  if (training.val.empty() && !training.val_split && training.folds == 0) {
    training.val_split = usual_val_split;
  }
  training.overwrite = false;
  return training;
}

std::string choose_metric(const std::string& asked, const Heads& heads, bool has_folds) {
  if (asked.empty()) return heads.size() == 1 ? "val_accuracy" : "val_loss";
  Words scores = {"loss"};
  for (const std::string& head : heads.names()) {
    const std::string prefix = heads.size() == 1 ? "" : head + "_";
    if (heads.size() > 1) scores.push_back(prefix + "loss");
    scores.insert(scores.end(), {prefix + "accuracy", prefix + "macro_f1"});
  }
  std::string known;
  for (const std::string& score : scores) {
    if (asked == "val_" + score || (asked == score && !has_folds)) return asked;
    known += fmt::format("{}val_{}", known.empty() ? "" : ", ", score);
  }
  throw UsageError(
      fmt::format("--metric: there is no score \"{}\".\n  Use one of {}.", asked, known));
}

/// Opens the data and the strategy as the first trial would, so that neither fails in every trial.
tune::ScanOptions scan_options(const ScanCommand& command, const tune::Space& space) {
  Named<std::string> first_values;
  for (const auto& [name, range] : space) first_values.set(name, samples_of(range)[0].text);
  const TrainCommand first = command_for(command, first_values);
  if (make_strategy(first.running).name() == "mpi") {
    throw UsageError("a scan runs in one process, and not under MPI.\n  Use --parallel N.");
  }
  const TrainingData data = TrainingData::open(first);
  data.report_columns();
  report_skipped(data.train);
  tune::ScanOptions options{.metric = choose_metric(command.metric, data.heads, first.folds > 0),
                            .trials = command.trials,
                            .fraction = command.fraction,
                            .seed = command.training.seed,
                            .halving = command.halving ? halving_factor : 0,
                            .parallel = command.parallel,
                            .threads = command.training.running.threads,
                            .settings = command.given,
                            .overwrite = command.training.overwrite};
  options.settings.set("DATA of", data.identify(data.train));
  if (!first.val.empty()) options.settings.set("--val of", data.identify(*data.val));
  return options;
}

/// The time limit and the signals, for trials on any thread.
class Alarms {
 public:
  explicit Alarms(std::chrono::duration<double> time_limit) {
    if (time_limit.count() > 0) alarms_.push_back(TimeLimit(time_limit));
  }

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
Scores train_round(TrainCommand training, const tune::Trial& trial, const Callback& supervisor) {
  const TrainingData data = TrainingData::open(training);
  const int full = Recipe(training, data.train, data.is_table()).epochs;
  const int epochs = trial.epochs(full);
  training.out = epochs < full ? short_run(trial, epochs) : trial.folder();
  training.epochs = epochs;
  training.freeze_epochs = static_cast<int>(std::int64_t{training.freeze_epochs} * epochs / full);
  Scores scores = train_trial(training, data, supervisor);
  int in_all = epochs;
  for (int earlier = 1; earlier < epochs; ++earlier) {
    if (exists(short_run(trial, earlier))) in_all += earlier;
  }
  scores.set("epochs_trained", in_all);
  return scores;
}

Scores run_trial(const ScanCommand& command, const tune::Trial& trial, Alarms& alarms) {
  Named<std::string> values;
  for (const std::string& name : command.tries.names()) values.set(name, trial.text(name));
  Clock::time_point last_line = Clock::now();
  const auto show_progress = [&](const FitProgress& progress) {
    if (Clock::now() - last_line < between_progress_lines) return;
    last_line = Clock::now();
    note(fmt::format("trial {} is at step {}/{} of epoch {}/{}", trial.number(), progress.step,
                     progress.steps, progress.epoch + 1, progress.epochs));
  };
  try {
    return train_round(
        command_for(command, values), trial,
        {.after_step = show_progress, .should_suspend = [&] { return alarms.ring(); }});
  } catch (const Suspended&) {
    throw;
  } catch (const Error& error) {
    // Without the source line: it would be this tool's, and not the user's.
    throw std::runtime_error(error.message());
  }
}

}  // namespace

void run(const ScanCommand& command) {
  Alarms alarms(command.training.time_limit);
  const tune::Space space = parse_space(command);
  const tune::ScanOptions options = scan_options(command, space);
  const std::filesystem::path folder = command.training.out;
  prepare_folder(folder);
  alarms.listen_for_signals();
  try {
    const tune::Results results = tune::scan(
        folder, space, [&](const tune::Trial& trial) { return run_trial(command, trial, alarms); },
        options);
    std::cout << results;
    note(fmt::format("Trial {} has the best {}. Its run is in {}, and a report of all in {}",
                     results.best().number, options.metric.name, (folder / "best").string(),
                     (folder / "report.html").string()));
  } catch (const Suspended& suspended) {
    throw with_advice(suspended.message(), command.training.overwrite);
  }
}

}  // namespace lockstep::cli
