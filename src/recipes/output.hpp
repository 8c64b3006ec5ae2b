#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "recipes/input_files.hpp"

// What the recipes say, and the places that they write to. Under MPI, the strategy in scope decides
// which process is the chief, which alone does either.
namespace lockstep::recipes {

bool is_chief();

/// Sends a line to the log.
void note(const std::string& line);

/// Sends on the warnings, and if `verbose` the notes too.
void report(const data::Remarks& remarks, bool verbose = true);

/// Warns of the first few examples that were skipped.
void report_skipped(const data::Dataset& dataset);

/// Makes a folder, and fails now, before hours of work, if files cannot be made in it.
void prepare_folder(const std::filesystem::path& folder);

/// The same for the folder of a file that an option names, which may be none of the `inputs`.
void prepare_file(const std::string& option, const std::filesystem::path& file,
                  const InputFiles& inputs);

}  // namespace lockstep::recipes
