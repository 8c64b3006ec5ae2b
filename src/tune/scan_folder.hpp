#pragma once

#include <map>

#include "lockstep/files.hpp"
#include "tune/scan.hpp"
#include "tune/space.hpp"
#include "tune/trial_files.hpp"

namespace lockstep::tune {

/// All that is kept of a trial. Its rank and its status follow from the records of all.
struct Record {
  [[nodiscard]] bool has_failed() const { return !error.empty(); }

  Point parameters{};
  /// The scores of each round that it got through.
  std::vector<Scores> rounds{};
  /// What went wrong in the round after those.
  std::string error{};
  int threads = 0;
  double seconds = 0;
};

/// By the trial's number.
using Records = std::map<std::int64_t, Record>;

/// A scan on disk, as docs/formats.md describes it. It is locked for as long as this lives.
class ScanFolder {
 public:
  /// Begins a scan of so many trials, or opens one that has these settings. One that holds only
  /// failures has nothing to lose: if it is over, or its settings differ, it is begun anew.
  ScanFolder(std::filesystem::path path, std::int64_t trials, const Named<std::string>& settings,
             const ScanHooks& hooks, bool overwrite);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path table() const { return path_ / "trials.csv"; }
  [[nodiscard]] std::filesystem::path page() const { return path_ / "report.html"; }
  [[nodiscard]] std::filesystem::path trial(std::int64_t number) const;

  [[nodiscard]] const Records& records() const { return records_; }
  void write(std::int64_t number, Record record);
  void remove_checkpoints(std::int64_t number) const;
  /// Makes "best" a copy of this trial's folder.
  void set_best(std::int64_t number);

 private:
  /// By number.
  [[nodiscard]] std::map<std::int64_t, std::filesystem::path> trial_folders() const;
  void require_unused() const;
  /// Fails if a stranger's file has a name that the scan would write to.
  void require_room() const;
  [[nodiscard]] bool has_only_failures() const;
  /// Returns whether each trial that has begun has one.
  bool read_records();
  void clear(const ScanHooks& hooks);
  [[nodiscard]] io::Paths files_of_best() const;

  std::filesystem::path path_;
  FolderLock lock_;
  TrialFiles files_;
  Records records_;
  std::int64_t best_ = 0;
};

}  // namespace lockstep::tune
