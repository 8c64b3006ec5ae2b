#pragma once

#include <filesystem>
#include <optional>

#include "lockstep/lockstep.hpp"

namespace lockstep::cli {

/// The folder that `train` writes. Its config.json comes last, and marks the run as finished.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }
  [[nodiscard]] std::filesystem::path logs() const { return path_ / "logs"; }
  [[nodiscard]] std::filesystem::path history() const { return path_ / "history.csv"; }
  [[nodiscard]] std::filesystem::path report() const { return path_ / "report.html"; }
  /// Of `--folds`: each fold's scores, the predictions of all, and each one's own run, from 1.
  [[nodiscard]] std::filesystem::path folds() const { return path_ / "folds.csv"; }
  [[nodiscard]] std::filesystem::path out_of_fold() const { return path_ / "out_of_fold.csv"; }
  [[nodiscard]] RunFolder fold(int number) const;

  /// Makes the folder if need be, and keeps other processes out of it.
  void lock();

  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] bool can_resume() const;
  /// Fails if it holds files that a new run would replace. One with folds goes on from those there.
  void require_unused(bool has_folds = false) const;
  /// Fails, naming the option, unless the finished run had this metadata.
  void require_finished_with(const Named<std::string>& metadata) const;

  /// These remove only files that `train` writes.
  void remove_run() const;
  void remove_checkpoints() const;

 private:
  std::filesystem::path path_;
  std::optional<FolderLock> lock_;
};

/// An entry of a run's metadata, as the command line names it: "--lr", "DATA".
std::string as_option(const std::string& key);

}  // namespace lockstep::cli
