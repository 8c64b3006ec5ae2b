#pragma once

#include <CLI/CLI.hpp>

namespace lockstep::cli {

/// Lays `--help` out within 100 columns, with each option's default in brackets and its choices in
/// braces. Subcommands that are added afterwards inherit that.
void format_help(CLI::App& app);

}  // namespace lockstep::cli
