#pragma once

#include <filesystem>

#include "lockstep/training.hpp"

namespace lockstep::cli {

/// Prints results to standard output: a line each, or one JSON object.
void print_results(const Scores& results, bool json);

/// Makes a folder, and fails now, before hours of work, if files cannot be made in it.
void prepare_folder(const std::filesystem::path& folder);

}  // namespace lockstep::cli
