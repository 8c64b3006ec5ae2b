#pragma once

#include <string>

#include "lockstep/model.hpp"

// config.json: all of a model but its weights. docs/formats.md describes it.
namespace lockstep {

std::string to_config(const Model& model);

/// A model with weights that are yet to be loaded.
Model from_config(const std::string& text);

/// Whether a file starts as such a text does.
bool is_model_config(const std::filesystem::path& file);
/// The metadata alone, for which no layer is built.
Named<std::string> metadata_in_config(const std::string& text);

}  // namespace lockstep
