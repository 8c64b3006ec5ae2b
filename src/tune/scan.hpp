#pragma once

#include "io/own_files.hpp"
#include "lockstep/tune.hpp"

namespace lockstep::tune {

/// What a caller knows about its own scans.
struct ScanHooks {
  /// Gives stored settings the names and the text by which they are compared and shown.
  std::function<Named<std::string>(const Named<std::string>& stored)> view = std::identity();
  /// The files that a trial has written in a folder, in an order in which they can be removed.
  /// Without it, all in a trial's folder is the trial's.
  std::function<io::Paths(const std::filesystem::path& folder)> files_of_trial{};
  /// It gets the files that are about to be removed, and may throw.
  std::function<void(const io::Paths& files)> before_clearing{};
};

Results run_scan(const std::filesystem::path& folder, const Space& space,
                 const TrialFunction& trial, const ScanOptions& options, const ScanHooks& hooks);

/// Those of the scan in a folder, if there is one.
std::optional<Named<std::string>> stored_settings(const std::filesystem::path& folder);

}  // namespace lockstep::tune
