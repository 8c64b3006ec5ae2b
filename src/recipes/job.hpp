#pragma once

#include "recipes/recipe.hpp"
#include "recipes/record.hpp"

namespace lockstep::recipes {

/// What `train`'s options ask for: the data, the recipe and a model that has yet to be trained.
struct Job {
  /// `for_resuming` is for a model whose weights a checkpoint will replace.
  enum class Weights : std::uint8_t { random, as_asked, for_resuming };

  /// A fold's recipe was settled on all of the data, and not on its own part.
  Job(const TrainingData& data, const Recipe& recipe, Weights weights);

  /// Compiles the model for a phase of so many epochs, with a new optimizer and schedule.
  void compile(int epochs) const;
  /// Writes the record into the model's metadata, and saves the model.
  void save(const Record& record, const std::filesystem::path& folder) const;

  TrainingData data;
  Recipe recipe;
  data::Dataset batches;
  Model model;
};

}  // namespace lockstep::recipes
