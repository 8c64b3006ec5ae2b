#include "recipes/sizing.hpp"

#include <algorithm>
#include <cmath>

#include "recipes/job.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/report/report.hpp"
#include "strategy/ranks.hpp"

namespace lockstep::recipes {
namespace {

using Clock = std::chrono::steady_clock;

/// The share of the time that is planned, since a machine's speed drifts.
constexpr double planned_share = 0.8;
/// A forward pass, as a share of a training step.
constexpr double forward_share = 1.0 / 3;
/// For loading, compiling and saving each model.
constexpr double seconds_per_model = 3;
constexpr Seconds enough_timing(1);

/// The first step compiles, and is not counted.
double seconds_per_example(const TrainingData& data, const Recipe& recipe) {
  const Job job(data, recipe, Job::Weights::random);
  const Recipe::Phase phase = recipe.phases().back();
  const std::int64_t rows = std::min(*phase.options.batch, data.train.examples());
  Clock::time_point start;
  double seconds = 0;
  const auto time_step = [&](FitProgress& progress) {
    progress.model.strategy().wait();
    if (progress.step == 1) start = Clock::now();
    const Seconds elapsed = Clock::now() - start;
    if (progress.step > 1) seconds = elapsed.count() / static_cast<double>(progress.step - 1);
    progress.stop = elapsed >= enough_timing;
  };
  job.compiled_for(phase).fit(
      recipe.augmented(data.train).repeat().batch(rows),
      {.steps_per_epoch = 50, .callbacks = {{.after_step = time_step}}, .verbose = false});
  return seconds / static_cast<double>(rows);
}

}  // namespace

int epochs_that_fit(const TrainingData& data, const Recipe& recipe, double seconds_per_example,
                    double seconds_left) {
  const Options& options = recipe.options;
  const auto examples = static_cast<double>(data.train.examples());
  const int folds = cross_validates(options) ? *options.folds : 0;
  // Folds and the final model together train on each example `folds` times, and validate on it
  // once.
  const double trained = examples * std::max(options.final_model == false ? folds - 1 : folds, 1);
  const double validated =
      folds > 0 ? examples : static_cast<double>(data.val ? data.val->examples() : 0);
  const double per_epoch = trained + forward_share * validated;

  const Recipe::Phase first = recipe.phases().front();
  const int head_epochs = first.keeps_features ? first.end : 0;
  const double kept = first.keeps_features ? examples + (folds > 0 ? 0 : validated) : 0;
  // Each fold is scored, predicted and reported on.
  const double scored =
      static_cast<double>(examples_in_report(data)) + (folds > 0 ? 3 * examples : 0);
  const double affordable =
      (planned_share * seconds_left - seconds_per_model * (folds + 1)) / seconds_per_example -
      forward_share * (kept + scored);
  const double least = std::max(*options.freeze_epochs, 1);
  return static_cast<int>(
      std::clamp<double>(head_epochs + std::floor(affordable / per_epoch), least, *options.epochs));
}

int epochs_that_fit(const TrainingData& data, const Recipe& recipe, Clock::time_point deadline) {
  const double pace = seconds_per_example(data, recipe);
  const int own = epochs_that_fit(data, recipe, pace, Seconds(deadline - Clock::now()).count());
  const Arrays chiefs = broadcast_from_chief(make_strategy({}), {{"epochs", Array::scalar(own)}});
  return static_cast<int>(chiefs["epochs"].item());
}

}  // namespace lockstep::recipes
