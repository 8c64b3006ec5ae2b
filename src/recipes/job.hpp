#pragma once

#include "recipes/kept_features.hpp"
#include "recipes/recipe.hpp"
#include "recipes/record.hpp"

namespace lockstep::recipes {

/// What `train`'s options ask for: the data, the recipe and a model that has yet to be trained.
struct Job {
  /// `for_resuming` is for a model whose weights a checkpoint will replace.
  enum class Weights : std::uint8_t { random, as_asked, for_resuming };

  struct Kept {
    KeptFeatures train;
    std::optional<KeptFeatures> val{};
  };

  /// A fold's recipe was settled on all of the data, and not on its own part. `backbone` is as in
  /// Blueprint.
  Job(const TrainingData& data, const Recipe& recipe, Weights weights,
      const std::optional<Layer>& backbone = std::nullopt);

  /// These three need `kept` for a phase that keeps features.
  [[nodiscard]] data::Dataset batches(const Recipe::Phase& phase) const;
  [[nodiscard]] Examples validation(const Recipe::Phase& phase) const;
  /// The model that a phase trains, or its heads alone, with a new optimizer and schedule.
  [[nodiscard]] Model compiled_for(const Recipe::Phase& phase) const;

  /// Compiles the largest step, and fails unless there is the memory for it.
  void require_memory() const;
  /// Whether the kept features are still the backbone's when training has ended.
  [[nodiscard]] bool ends_on_features() const;
  /// Writes the record into the model's metadata, and saves the model.
  void save(const Record& record, const std::filesystem::path& folder) const;

  TrainingData data;
  Recipe recipe;
  Model model;
  std::optional<Kept> kept{};
};

}  // namespace lockstep::recipes
