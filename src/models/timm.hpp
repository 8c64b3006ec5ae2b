#pragma once

#include <filesystem>

#include "lockstep/layer.hpp"

// Reading and writing weights in timm's layout.
namespace lockstep::models {

/// Sets the weights of a backbone that has made them. `example` is a repository that an error may
/// suggest.
void load_timm(const Layer& backbone, const std::filesystem::path& file,
               const std::string& example);

}  // namespace lockstep::models
