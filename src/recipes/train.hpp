#pragma once

#include "recipes/feature_store.hpp"

namespace lockstep::recipes {

/// Trains as `train` does, on data that is open already, and returns the run's scores. `watcher`
/// is told of each step.
Scores train_trial(const Options& options, const TrainingData& data, const Callback& watcher,
                   FeatureStore& features);

/// The callbacks that ask for suspension and that count from now: the time limit and the caller's.
std::vector<Callback> alarms_for(const Options& options);

/// The option `out`, which must be set.
std::filesystem::path out_folder(const Options& options);

}  // namespace lockstep::recipes
