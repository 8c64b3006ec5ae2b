#pragma once

#include "tune/scan.hpp"

namespace lockstep::tune {

inline constexpr const char* record_file = "trial.json";
inline constexpr std::string_view trial_format = "lockstep-trial";

/// Tells a trial's files from what someone has put beside them, and copies and removes them.
class TrialFiles {
 public:
  explicit TrialFiles(const ScanHooks& hooks) : files_of_trial_(hooks.files_of_trial) {}

  /// In an order in which they can be removed.
  [[nodiscard]] io::Paths in_trial(const std::filesystem::path& folder) const;
  /// The same for a copy of one of the `trials`.
  [[nodiscard]] io::Paths in_copy(const std::filesystem::path& copy, const io::Paths& trials) const;

  /// Puts a trial's files in the place of `old`, which are those of the copy now.
  void copy(const std::filesystem::path& trial, const std::filesystem::path& copy,
            const io::Paths& old) const;

 private:
  std::function<io::Paths(const std::filesystem::path&)> files_of_trial_;
};

/// Removes the folders below and at a path that hold no file.
void remove_empty_folders(const std::filesystem::path& folder);

}  // namespace lockstep::tune
