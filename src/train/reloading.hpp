#pragma once

#include "lockstep/model.hpp"

// What users' own layers need so that a saved model comes back as it was.
namespace lockstep {

/// Makes the weights that layers ask for only in training.
void make_training_weights(const Model& model);

/// For a model with registered C++ layers of the user's: makes it again from its config, and warns
/// if that fails or computes something else. It is no error, since the weights are worth saving.
void warn_unless_it_reloads(const Model& model, const std::string& config);

}  // namespace lockstep
