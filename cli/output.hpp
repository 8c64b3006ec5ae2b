#pragma once

#include <nlohmann/json_fwd.hpp>

#include "lockstep/logging.hpp"
#include "lockstep/recipes.hpp"

// How results are printed. Under MPI, the chief alone calls these.
namespace lockstep::cli {

/// Prints a line to standard error.
void note(const std::string& line);

/// On one line of standard output.
void print_json(const nlohmann::ordered_json& json);

/// These print to standard output: lines of text, or one JSON object.
void print_results(const Scores& results, bool json);
void print_matches(const recipes::Matches& matches, bool json);
void print_inspection(const recipes::Inspection& inspection, bool json);

/// Prints, as notes, where a strategy's time went.
void print_profile(const Strategy& strategy);

}  // namespace lockstep::cli
