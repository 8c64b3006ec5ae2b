#pragma once

#include "recipe.hpp"

namespace lockstep::cli {

/// What `train`'s options ask for: the data, the recipe and a model that has yet to be trained.
struct Job {
  enum class Weights : bool { random, as_asked };

  Job(const TrainCommand& command, Weights weights);

  /// Compiles the model for a phase of so many epochs, with a new optimizer and schedule.
  void compile(int epochs) const;

  data::ImageSet train;
  /// Not decoded.
  std::optional<data::Dataset> val;
  Recipe recipe;
  data::Dataset batches;
  /// Its metadata holds the options.
  Model model;

 private:
  struct Sets;
  Job(const TrainCommand& command, Weights weights, const Sets& sets);
};

}  // namespace lockstep::cli
