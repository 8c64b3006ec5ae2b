#include "train/fit_checkpoints.hpp"

#include <array>
#include <bit>
#include <sstream>

#include "strategy/ranks.hpp"
#include "train/model_state.hpp"
#include "train/scoreboard.hpp"
#include "train/snapshot.hpp"

namespace lockstep {
namespace {

/// A line for each score: the epoch, the double's bits, and the name.
std::string to_lines(const std::map<int, Scores>& history) {
  std::string text;
  for (const auto& [epoch, scores] : history) {
    for (const auto& [name, value] : scores) {
      text += fmt::format("{} {} {}\n", epoch, std::bit_cast<std::uint64_t>(value), name);
    }
  }
  return text;
}

std::map<int, Scores> from_lines(const std::string& text) {
  std::map<int, Scores> history;
  std::istringstream lines(text);
  int epoch = 0;
  std::uint64_t bits = 0;
  for (std::string name; std::getline((lines >> epoch >> bits).ignore(), name);) {
    history[epoch].set(name, std::bit_cast<double>(bits));
  }
  return history;
}

std::string callback_prefix(std::size_t number) { return fmt::format("callbacks/{}/", number); }

}  // namespace

FitCheckpointer::FitCheckpointer(const Model& model, const FitOptions& options,
                                 const data::Dataset& batches)
    : model_(model),
      options_(options),
      layout_({3}, {batches.examples(), batches.batch_size(), options.steps_per_epoch}),
      folder_(model.strategy(), options.checkpoints.folder,
              {options.checkpoints.keep, options.checkpoints.settings}) {}

Named<Tracked> FitCheckpointer::tracked() const {
  const Compiled& compiled = compiled_state(model_, "fit");
  Named<Tracked> all = {{"model", Layer(model_)}, {"optimizer", compiled.optimizer}};
  for (const Metric& metric : compiled.train_scores->all_metrics()) {
    all.set("metrics/" + metric.name(), metric);
  }
  return all;
}

void FitCheckpointer::save(const FitProgress& progress, const std::map<int, Scores>& history) {
  folder_.write([&] {
    Arrays entries = {
        {"fit/first_epoch", Array::scalar(options_.initial_epoch)},
        {"fit/layout", layout_},
        {"fit/epoch", Array::scalar(progress.epoch)},
        {"fit/step", Array::scalar(progress.step)},
        {"fit/stop", Array::scalar(progress.stop)},
        {"fit/seconds", Array::scalar(static_cast<float>(progress.seconds))},
        {"fit/input_seconds", Array::scalar(static_cast<float>(progress.input_seconds))},
        {"fit/history", from_text(to_lines(history))}};
    add_under(entries, "state/", take_snapshot(tracked()));
    for (std::size_t i = 0; i < options_.callbacks.size(); ++i) {
      add_under(entries, callback_prefix(i), *options_.callbacks[i].memory);
    }
    return entries;
  });
  last_saved_ = std::chrono::steady_clock::now();
}

FitCheckpointer::Found FitCheckpointer::restore(FitProgress& progress,
                                                std::map<int, Scores>& history) {
  const auto latest = folder_.read_latest();
  if (!latest) return Found::nothing;
  const ErrorSubject subject(latest->file);
  const Arrays fit = entries_under(latest->entries, "fit/");
  if (fit.empty()) fail("it is from a custom loop, and not from fit.", Hint("Use another folder."));
  history = from_lines(to_text(fit["history"]));
  const double first_epoch = fit["first_epoch"].item();
  if (first_epoch < options_.initial_epoch) return Found::earlier_fit;
  if (first_epoch > options_.initial_epoch) return Found::later_fit;
  const std::array names = {"number of examples", "batch size", "steps_per_epoch"};
  for (int i = 0; i < std::ssize(names); ++i) {
    if (fit["layout"].at(i) == layout_.at(i)) continue;
    fail("its {} was {}, and cannot change to {}.", names[i], fit["layout"].at(i), layout_.at(i),
         Hint("Give what it began with, or use another folder."));
  }

  const Arrays state = entries_under(latest->entries, "state/");
  if (const Compiled& compiled = compiled_state(model_, "fit"); compiled.has_own_step) {
    for (const std::string& sum : entries_under(state, "metrics/").names()) {
      compiled.train_scores->own_metric(sum.substr(0, sum.rfind('/')));
    }
  }
  apply_snapshot(tracked(), state);
  for (std::size_t i = 0; i < options_.callbacks.size(); ++i) {
    *options_.callbacks[i].memory = entries_under(latest->entries, callback_prefix(i));
  }
  progress.epoch = fit["epoch"].values<std::int32_t>()[0];
  progress.step = fit["step"].values<std::int64_t>()[0];
  progress.stop = fit["stop"].item() != 0;
  progress.seconds = fit["seconds"].item();
  progress.input_seconds = fit["input_seconds"].item();
  return Found::this_fit;
}

bool FitCheckpointer::is_due_after_step(const FitProgress& progress) const {
  const FitCheckpoints& wanted = options_.checkpoints;
  if (wanted.every_steps > 0 &&
      (progress.epoch * progress.steps + progress.step) % wanted.every_steps == 0) {
    return true;
  }
  return wanted.every.count() > 0 &&
         on_any_rank(model_.strategy(),
                     std::chrono::steady_clock::now() - last_saved_ >= wanted.every);
}

bool FitCheckpointer::is_due_after_epoch() const {
  return options_.checkpoints.every_steps <= 0 && options_.checkpoints.every.count() <= 0;
}

}  // namespace lockstep
