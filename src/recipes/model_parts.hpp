#pragma once

#include "recipes/architectures.hpp"

// Taking a classifier apart, and joining several.
namespace lockstep::recipes {

/// The two parts of a classifier with a backbone, which share its weights. They meet in the pooled
/// features, by the name `pooled_features`. The heads come compiled for scoring.
inline const std::string pooled_features = "lockstep/features";
Model body_of(const Model& classifier);
Model heads_model_of(const Model& classifier);

/// One model that predicts the mean of the folds' models, and that is described as `whole` is. If
/// they `share_body`, it has that of `whole` once.
Model average_of(const std::vector<Model>& folds, const Model& whole, bool share_body);

/// A symbol for each of a model's inputs.
Named<Symbol> inputs_like(const Model& model);
Inputs as_list(const Named<Symbol>& symbols);

}  // namespace lockstep::recipes
