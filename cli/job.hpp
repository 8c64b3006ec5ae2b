#pragma once

#include "recipe.hpp"
#include "training_data.hpp"

namespace lockstep::cli {

/// What `train`'s options ask for: the data, the recipe and a model that has yet to be trained.
struct Job {
  enum class Weights : bool { random, as_asked };

  Job(const TrainCommand& command, const TrainingData& data, Weights weights);
  /// With a recipe that was settled on other data, as a fold's is on the whole.
  Job(const TrainCommand& command, const TrainingData& data, const Recipe& recipe, Weights weights);

  /// Compiles the model for a phase of so many epochs, with a new optimizer and schedule.
  void compile(int epochs) const;

  TrainingData data;
  Recipe recipe;
  data::Dataset batches;
  /// Its metadata holds the options.
  Model model;
};

}  // namespace lockstep::cli
