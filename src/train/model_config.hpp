#pragma once

#include <string>

#include "lockstep/model.hpp"

// config.json: all of a model but its weights. docs/formats.md describes it.
namespace lockstep {

std::string to_config(const Model& model);

/// A model with weights that are yet to be loaded.
Model from_config(const std::string& text);

}  // namespace lockstep
