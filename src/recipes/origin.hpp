#pragma once

#include "recipes/record.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {

/// The run that the option `from` names.
class Origin {
 public:
  /// It reads the run's record alone.
  explicit Origin(std::filesystem::path folder);

  [[nodiscard]] const Options& options() const { return record_.options; }
  /// Gives options that are unset those of its network, and fails for ones that cannot differ.
  void settle(Options& options, const TrainingData& data) const;

  /// Whether it has a model for each of the folds that the data is cut into.
  [[nodiscard]] bool has_the_folds_of(const TrainingData& data) const;
  /// Whether those folds share one backbone.
  [[nodiscard]] bool has_one_backbone() const;
  /// Whether it has trained on some of what `data` validates on, if its examples were the same.
  [[nodiscard]] bool may_have_seen(const TrainingData& data, const Options& options) const;

  /// The model to start from: for a fold, that of the same fold where there is one.
  [[nodiscard]] Model model_for(const TrainingData& data) const;
  /// What a new network has to be built around to take that model's weights, if anything.
  static std::optional<Layer> body_like(const Model& model);
  /// Copies its weights, and those of each head whose classes match. Returns the other heads.
  std::vector<std::string> copy_weights(const Model& from, const Model& to,
                                        const Options& options) const;

 private:
  std::filesystem::path folder_;
  Record record_;
};

}  // namespace lockstep::recipes
