#pragma once

#include "lockstep/tune.hpp"

namespace lockstep::tune {

/// Gives stored settings the names and the text by which they are compared and shown.
using SettingsView = std::function<Named<std::string>(const Named<std::string>& stored)>;

/// `scan`, for a caller whose settings have been stored in more than one form.
Results run_scan(const std::filesystem::path& folder, const Space& space,
                 const TrialFunction& trial, const ScanOptions& options, const SettingsView& view);

}  // namespace lockstep::tune
