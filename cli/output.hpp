#pragma once

#include <filesystem>

#include "lockstep/training.hpp"

namespace lockstep::cli {

/// From now on this process prints no results or notes: of several, only the chief does. Errors are
/// printed by any.
void keep_quiet();

/// Prints a line to standard error.
void note(const std::string& line);

/// Prints results to standard output: a line each, or one JSON object.
void print_results(const Scores& results, bool json);

/// Prints, as notes, where a strategy's time went.
void print_profile(const Strategy& strategy);

/// Makes a folder, and fails now, before hours of work, if files cannot be made in it.
void prepare_folder(const std::filesystem::path& folder);

/// The same for the folder of a file that an option names, which may be none of the `inputs`.
void prepare_file(const std::string& option, const std::string& file,
                  const std::vector<std::filesystem::path>& inputs);

}  // namespace lockstep::cli
