// The callbacks that act on an epoch's scores.
#include "lockstep/callbacks.hpp"

#include <algorithm>
#include <cmath>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "lockstep/model.hpp"
#include "train/model_state.hpp"
#include "train/monitor.hpp"
#include "train/scoreboard.hpp"
#include "train/snapshot.hpp"

namespace lockstep {
namespace {

[[noreturn]] void fail_to_watch(const std::string& name, const std::vector<std::string>& scores) {
  fail(ErrorKind::unknown_name, "a callback watches \"{}\", but the scores are {}.", name,
       quoted_list(scores), Hint("Watch one of those, or give fit validation data."));
}

/// Notes this epoch's score, and returns how many epochs in a row have now brought no gain.
int epochs_without_gain(const Monitor& monitor, FitProgress& progress) {
  const double* score = progress.scores.find(monitor.name);
  if (score == nullptr) fail_to_watch(monitor.name, progress.scores.names());
  const auto merit = static_cast<float>(wants_lower(monitor) ? -*score : *score);
  Arrays& memory = progress.memory;
  const auto recall = [&](const char* name, double usual) {
    return memory.contains(name) ? memory[name].item() : usual;
  };
  const bool gains = merit > recall("best", -INFINITY) + monitor.min_delta;
  const int waited = gains ? 0 : static_cast<int>(recall("waited", 0)) + 1;
  if (gains) memory.set("best", Array::scalar(merit));
  memory.set("waited", Array::scalar(waited));
  return waited;
}

void require_patience(int patience) {
  if (patience < 1) fail("patience is a number of epochs from 1 on, and cannot be {}.", patience);
}

}  // namespace

void require_watched_scores(const std::vector<Callback>& callbacks, const Compiled& compiled,
                            bool has_validation) {
  const auto names_of = [](const Scoreboard& board) {
    Scores scores;
    for (const Metric& metric : board.all_metrics()) scores.set(metric.name(), 0);
    if (board.derive) board.derive(scores);
    return scores.names();
  };
  std::vector<std::string> names = names_of(*compiled.train_scores);
  for (const std::string& name : names_of(*compiled.test_scores)) {
    if (has_validation) names.push_back("val_" + name);
  }
  for (const Callback& callback : callbacks) {
    // A callback of your own may add a score for those after it.
    const auto* watcher = callback.after_epoch.target<Watcher>();
    if (callback.after_epoch && watcher == nullptr) return;
    if (watcher == nullptr || !watcher->watched) continue;
    const std::string& name = *watcher->watched;
    // What a train step of your own returns shows only when it runs.
    if (name.starts_with("val_") ? compiled.has_own_test_step && has_validation
                                 : compiled.has_own_step)
      continue;
    if (std::ranges::count(names, name) == 0) fail_to_watch(name, names);
  }
}

Callback BestModel(const std::filesystem::path& folder, const Monitor& monitor) {
  const auto save = [=](FitProgress& progress) {
    if (epochs_without_gain(monitor, progress) == 0)
      progress.model.save(folder, {.overwrite = true});
  };
  return {.after_epoch = Watcher{monitor.name, save}};
}

Callback EarlyStopping(const EarlyStoppingOptions& options, Location where) {
  const CallSite site(where);
  require_patience(options.patience);
  const auto watch = [options](FitProgress& progress) {
    const int waited = epochs_without_gain(options.monitor, progress);
    if (waited >= options.patience) progress.stop = true;
    if (waited > 0 || !options.restore_best_weights) return;
    for (const auto& [path, weight] : progress.model.weights()) {
      progress.memory.set("weights/" + path, weight.value());
    }
  };
  const auto restore = [](FitProgress& progress) {
    const Named<Variable> weights = progress.model.weights();
    for (const auto& [path, best] : entries_under(progress.memory, "weights/"))
      weights[path].set_value(best);
  };
  return {.after_epoch = Watcher{options.monitor.name, watch}, .after_training = restore};
}

Callback ReduceLROnPlateau(const ReduceLROnPlateauOptions& options, Location where) {
  const CallSite site(where);
  require_patience(options.patience);
  if (!(options.factor > 0 && options.factor < 1)) {
    fail("the factor must be between 0 and 1, but is {}.", options.factor);
  }
  const auto cut = [options](FitProgress& progress) {
    const int waited = epochs_without_gain(options.monitor, progress);
    const double rate = progress.optimizer.learning_rate();
    if (waited == 0 || waited % options.patience != 0 || rate <= options.min_learning_rate) return;
    progress.optimizer.set_learning_rate(
        std::max(rate * options.factor, options.min_learning_rate));
  };
  return {.after_epoch = Watcher{options.monitor.name, cut}};
}

Callback LearningRateScheduler(std::function<double(int epoch, double rate)> schedule) {
  return {.before_epoch = [schedule = std::move(schedule)](FitProgress& progress) {
    progress.optimizer.set_learning_rate(
        schedule(progress.epoch, progress.optimizer.learning_rate()));
  }};
}

Callback TerminateOnNaN() {
  const auto watch = [](FitProgress& progress) {
    for (const auto& [name, value] : progress.scores) {
      if (!std::isfinite(value)) progress.stop = true;
    }
  };
  return {.after_epoch = Watcher{std::nullopt, watch}};
}

}  // namespace lockstep
