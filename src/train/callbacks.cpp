// The callbacks that act on an epoch's scores.
#include "lockstep/callbacks.hpp"

#include <algorithm>
#include <cmath>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "lockstep/model.hpp"
#include "train/monitor.hpp"
#include "train/snapshot.hpp"

namespace lockstep {
namespace {

/// Notes this epoch's score, and returns how many epochs in a row have now brought no gain.
int epochs_without_gain(const Monitor& monitor, FitProgress& progress) {
  const double* score = progress.scores.find(monitor.name);
  if (score == nullptr) {
    fail(ErrorKind::unknown_name, "a callback watches \"{}\", but the scores are {}.", monitor.name,
         quoted_list(progress.scores.names()),
         Hint("Watch one of those, or give fit validation data."));
  }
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

Callback BestModel(const std::filesystem::path& folder, const Monitor& monitor) {
  return {.after_epoch = [=](FitProgress& progress) {
    if (epochs_without_gain(monitor, progress) == 0)
      progress.model.save(folder, {.overwrite = true});
  }};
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
  return {.after_epoch = watch, .after_training = restore};
}

Callback ReduceLROnPlateau(const ReduceLROnPlateauOptions& options, Location where) {
  const CallSite site(where);
  require_patience(options.patience);
  if (!(options.factor > 0 && options.factor < 1)) {
    fail("the factor must be between 0 and 1, but is {}.", options.factor);
  }
  return {.after_epoch = [options](FitProgress& progress) {
    const int waited = epochs_without_gain(options.monitor, progress);
    const double rate = progress.optimizer.learning_rate();
    if (waited == 0 || waited % options.patience != 0 || rate <= options.min_learning_rate) return;
    progress.optimizer.set_learning_rate(
        std::max(rate * options.factor, options.min_learning_rate));
  }};
}

Callback LearningRateScheduler(std::function<double(int epoch, double rate)> schedule) {
  return {.before_epoch = [schedule = std::move(schedule)](FitProgress& progress) {
    progress.optimizer.set_learning_rate(
        schedule(progress.epoch, progress.optimizer.learning_rate()));
  }};
}

Callback TerminateOnNaN() {
  return {.after_epoch = [](FitProgress& progress) {
    for (const auto& [name, value] : progress.scores) {
      if (!std::isfinite(value)) progress.stop = true;
    }
  }};
}

}  // namespace lockstep
