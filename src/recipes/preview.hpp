#pragma once

#include "lockstep/recipes.hpp"

namespace lockstep::recipes {

/// Writes `options.preview`: a grid of images from `path`, each prepared as `train` would.
void write_preview(const std::string& path, const data::Dataset& images,
                   const InspectOptions& options);

}  // namespace lockstep::recipes
