#pragma once

#include "recipes/survey.hpp"
#include "recipes/training_data.hpp"

// What the option `preset` gives to the options that are unset. docs/presets.md has the values, and
// the measurements that they were chosen by.
namespace lockstep::recipes {

inline const std::string best_preset = "best";

std::vector<std::string> preset_names();

/// The network, unless the weights name one.
void preset_model(Options& options, const Survey& survey);
/// The size and the augmentation, once the network is known.
void preset_images(Options& options, const Architecture& architecture, const Survey& survey);
/// The epochs, the optimizer and the regularisers, once the loss is known.
void preset_training(Options& options, const Architecture& architecture, const TrainingData& data);
/// The momentum of the weights' average, once all else is settled.
double preset_ema(const Options& settled, std::int64_t examples);

/// Without those options that were meant for a fine-tuning for which there is no time.
Options without_fine_tuning(Options given);

/// How `fast` trains a head on so many examples.
Options head_training(std::int64_t examples);

/// The running options, with a preset's precision if neither they nor the scope ask for one.
RunningOptions running_options(const Options& options);

}  // namespace lockstep::recipes
