#pragma once

#include <filesystem>
#include <optional>

#include "lockstep/files.hpp"
#include "recipes/record.hpp"
#include "train/checkpoint_folder.hpp"

namespace lockstep::recipes {

/// The folder that `train` writes. Its config.json comes last, and marks the run as finished.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path config() const { return path_ / "config.json"; }
  [[nodiscard]] std::filesystem::path weights() const { return path_ / "weights.safetensors"; }
  [[nodiscard]] std::filesystem::path checkpoints() const { return path_ / "checkpoints"; }
  [[nodiscard]] std::filesystem::path features() const { return path_ / "features"; }
  [[nodiscard]] std::filesystem::path logs() const { return path_ / "logs"; }
  [[nodiscard]] std::filesystem::path history() const { return path_ / "history.csv"; }
  [[nodiscard]] std::filesystem::path report() const { return path_ / "report.html"; }
  /// With folds: each fold's scores, the predictions of all, and each one's own run, from 1.
  [[nodiscard]] std::filesystem::path folds() const { return path_ / "folds.csv"; }
  [[nodiscard]] std::filesystem::path out_of_fold() const { return path_ / "out_of_fold.csv"; }
  [[nodiscard]] RunFolder fold(int number) const;

  /// Makes the folder if need be, and keeps other processes out of it.
  void lock();

  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] bool can_resume() const;
  /// The checkpoint that training would go on from.
  [[nodiscard]] std::optional<CheckpointFolder::Glance> latest_checkpoint() const;
  /// That of a finished run, or of one that has a checkpoint or a finished fold.
  [[nodiscard]] std::optional<Record> record_so_far() const;
  /// Fails if it holds files that a new run would replace. One with folds goes on from those there.
  void require_unused(bool has_folds = false) const;
  /// The finished run. It fails, naming the option, unless that is the one that `wanted` describes.
  [[nodiscard]] Run open_finished(const Record& wanted) const;

  /// These remove only files that `train` writes.
  void remove_run() const;
  /// And the kept features.
  void remove_checkpoints() const;

 private:
  std::filesystem::path path_;
  std::optional<FolderLock> lock_;
};

using Rows = std::vector<std::vector<std::string>>;

/// The header and the rows of a run's history.csv or folds.csv.
Rows read_rows(const std::filesystem::path& file);

/// Whether a column of those is a loss or a metric.
bool is_score(const std::string& column);

}  // namespace lockstep::recipes
