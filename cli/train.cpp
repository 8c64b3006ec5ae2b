#include <fmt/core.h>

#include <chrono>

#include "job.hpp"
#include "output.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

void refuse_to_overwrite(const fs::path& run) {
  for (const char* file : {"config.json", "weights.safetensors", "history.csv"}) {
    if (std::error_code ignored; !fs::exists(run / file, ignored)) continue;
    throw Error(fmt::format("{} holds a run already.\n  Choose another --out, or pass --overwrite.",
                            run.string()));
  }
}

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

/// The rows of history.csv, as epochs end.
class HistoryTable {
 public:
  void add(const FitProgress& progress) {
    if (rows_.empty()) {
      rows_.push_back(progress.scores.names());
      rows_[0].insert(rows_[0].begin(), "epoch");
      rows_[0].emplace_back("seconds");
    }
    std::vector<std::string>& row = rows_.emplace_back(1, std::to_string(progress.epoch + 1));
    for (const auto& [name, value] : progress.scores) row.push_back(fmt::format("{}", value));
    const Clock::time_point before = std::exchange(last_, Clock::now());
    row.push_back(fmt::format("{:.1f}", std::chrono::duration<double>(last_ - before).count()));
  }

  void write(const fs::path& file) const { write_csv(file, rows_); }

 private:
  std::vector<std::vector<std::string>> rows_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace

void run(const TrainCommand& command) {
  const fs::path out = command.out;
  const Scope scope = make_strategy(command.running).scope();
  const bool writes = scope.strategy().is_chief();
  if (writes && !command.overwrite) refuse_to_overwrite(out);

  const Job job(command, Job::Weights::as_asked);
  const Recipe& recipe = job.recipe;
  const Model& model = job.model;
  if (writes) prepare_folder(out);
  announce(job);

  FitOptions options;
  if (job.val) options.validation = job.val->map(image::decode("image", recipe.format));
  HistoryTable history;
  Scores last;
  options.callbacks = {{.after_epoch = [&](const FitProgress& progress) {
    history.add(progress);
    last = progress.scores;
  }}};
  // First with the backbone frozen, then without: each phase has an optimizer and a schedule.
  for (const int end : {recipe.freeze_epochs, recipe.epochs}) {
    if (end == options.initial_epoch) continue;
    const bool frozen = end == recipe.freeze_epochs;
    if (frozen) model.layer(backbone_name).set_trainable(false);
    if (recipe.freeze_epochs > 0) {
      note(
          fmt::format("Training {} up to epoch {}", frozen ? "the head alone" : "all layers", end));
    }
    job.compile(end - options.initial_epoch);
    options.epochs = end;
    model.fit(job.batches, options);
    options.initial_epoch = end;
    model.set_trainable(true);
  }

  model.save(out, {.overwrite = command.overwrite});
  if (writes) history.write(out / "history.csv");
  report_skipped(job.train.dataset);
  if (!command.val.empty()) report_skipped(*job.val);
  note(fmt::format("Saved the run in {}", out.string()));
  print_results(last, false);
}

}  // namespace lockstep::cli
