// Takes a job from its start, or from its last checkpoint, to a finished run.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "output.hpp"
#include "report/report.hpp"
#include "run_folder.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

void announce(const Job& job) {
  std::string options;
  for (const auto& [name, value] : job.recipe.describe())
    options += fmt::format(" --{} {}", name, value);
  std::string counts;
  for (const auto& [head, classes] : job.train.labels) {
    counts += fmt::format("{}{}", counts.empty() ? "" : " + ", classes.size());
  }
  note(fmt::format("Training on {} images of {} classes, with{} --precision {}",
                   job.train.dataset.examples(), counts, options,
                   precision_of(job.model.strategy())));
}

FitOptions fit_options(const TrainCommand& command, const Job& job, const RunFolder& folder) {
  FitOptions options;
  if (job.val) options.validation = job.val->map(image::decode("image", job.recipe.format));
  options.callbacks = {CsvLog(folder.history())};
  options.checkpoints = {.folder = folder.checkpoints(),
                         .every_steps = command.checkpoint_steps,
                         .every = command.checkpoint_time};
  for (const auto& [key, value] : job.model.metadata())
    options.checkpoints.settings.set(as_option(key), value);
  // As it was asked for, since a strategy may be changed for one that has no bf16.
  options.checkpoints.settings.set("--precision", command.running.precision);
  options.logs = {.folder = folder.logs()};
  return options;
}

void fit(const Job& job, FitOptions options) {
  for (const auto [first, end, is_frozen] : job.recipe.phases()) {
    job.model.set_trainable(true);
    if (is_frozen) job.model.layer(backbone_name).set_trainable(false);
    if (job.recipe.freeze_epochs > 0) {
      note(fmt::format("Training {} up to epoch {}", is_frozen ? "the head alone" : "all layers",
                       end));
    }
    job.compile(end - first);
    options.initial_epoch = first;
    options.epochs = end;
    job.model.fit(job.batches, options);
  }
  job.model.set_trainable(true);
}

void print_last_scores(const RunFolder& folder) {
  const std::vector<std::vector<std::string>> rows = read_csv(folder.history());
  Scores last;
  for (std::size_t i = 0; i < rows[0].size(); ++i) {
    if (is_score(rows[0][i])) last.set(rows[0][i], std::strtod(rows.back()[i].c_str(), nullptr));
  }
  print_results(last, false);
}

void finish(const Job& job, const RunFolder& folder, const std::vector<Callback>& alarms) {
  const Strategy strategy = job.model.strategy();
  const std::vector<Findings> findings = examine(job, [&] {
    // Ranks could not agree on a moment here, and go on to the end.
    if (strategy.name() != "mpi" &&
        std::ranges::any_of(alarms, [](const Callback& alarm) { return alarm.should_suspend(); })) {
      throw Suspended("training is done and saved, but its report is not.");
    }
  });
  if (strategy.is_chief()) {
    const std::string title =
        std::filesystem::weakly_canonical(folder.path() / "x").parent_path().filename();
    write_file(folder.report(), make_report(job, title, read_csv(folder.history()), findings));
  }
  job.model.save(folder.path(), {.overwrite = true});
  if (strategy.is_chief()) folder.remove_checkpoints();
}

}  // namespace

void run(const TrainCommand& command) {
  std::vector<Callback> alarms;
  if (command.time_limit.count() > 0) alarms.push_back(TimeLimit(command.time_limit));
  const Scope scope = make_strategy(command.running).scope();
  const bool is_chief = scope.strategy().is_chief();

  RunFolder folder(command.out);
  const bool is_finished = !command.overwrite && folder.is_finished();
  if (std::error_code ignored; is_chief && !is_finished && exists(folder.path(), ignored))
    folder.lock();
  const bool resumes = !command.overwrite && is_chief && folder.can_resume();
  if (is_chief && !command.overwrite && !is_finished && !resumes) folder.require_unused();

  const Job job(command, is_finished || resumes ? Job::Weights::random : Job::Weights::as_asked);
  if (is_finished) {
    folder.require_finished_with(job.model.metadata());
    // A kill may have come between the model's saving and this.
    if (is_chief) folder.remove_checkpoints();
    note(fmt::format("The run in {} is finished already.", command.out));
  } else {
    if (is_chief) folder.lock();
    if (is_chief && command.overwrite) folder.remove_run();
    announce(job);
    alarms.push_back(SuspendOnSignal());
    FitOptions options = fit_options(command, job, folder);
    options.callbacks.insert(options.callbacks.end(), alarms.begin(), alarms.end());
    try {
      fit(job, options);
      finish(job, folder, alarms);
    } catch (const Suspended& suspended) {
      throw Suspended(fmt::format("{}\n  Run the same command again{} to go on.",
                                  suspended.message(),
                                  command.overwrite ? ", without --overwrite," : ""));
    }
    report_skipped(job.train.dataset);
    if (!command.val.empty()) report_skipped(*job.val);
    if (command.running.profile) print_profile(scope.strategy());
    note(fmt::format("Saved the run in {}, with a report in {}", command.out,
                     folder.report().string()));
  }
  if (is_chief) print_last_scores(folder);
}

}  // namespace lockstep::cli
