#pragma once

#include <filesystem>
#include <optional>

#include "lockstep/files.hpp"
#include "recipes/record.hpp"
#include "train/checkpoint_folder.hpp"

namespace lockstep::recipes {

/// The folder that `train` writes. The model is saved first, with its config.json after its
/// weights. Then comes the report, and last the checkpoints go.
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
  [[nodiscard]] std::filesystem::path suspect_labels() const {
    return path_ / "suspect_labels.csv";
  }
  [[nodiscard]] RunFolder fold(int number) const;

  /// Makes the folder if need be, and keeps other processes out of it.
  void lock();

  /// False too while the report is still to be made.
  [[nodiscard]] bool is_finished() const;
  [[nodiscard]] bool can_resume() const;
  /// The checkpoint that training would go on from.
  [[nodiscard]] std::optional<CheckpointFolder::Glance> latest_checkpoint() const;
  /// That of a finished run, or of one that has a checkpoint or a finished fold.
  [[nodiscard]] std::optional<Record> record_so_far() const;
  /// The files whose contents show that `train` wrote them, in an order in which they can be
  /// removed.
  [[nodiscard]] io::Paths own_files() const;
  /// Fails if any other file has a name that a run with so many folds, or 0, would write to.
  void require_room(int fold_count) const;
  /// For a run that starts anew, and would take a stranger's file for a damaged checkpoint.
  void require_no_stray_checkpoint() const;
  /// Fails if it holds files of ours that a new run would replace. One with folds goes on from
  /// those there.
  void require_unused(bool has_folds = false) const;
  /// The finished run. It fails, naming the option, unless that is the one that `wanted` describes.
  [[nodiscard]] Run open_finished(const Record& wanted) const;

  /// These remove only files of `own_files`.
  void remove_run() const;
  /// And the kept features.
  void remove_checkpoints() const;

 private:
  [[nodiscard]] bool has_own_config() const;
  [[nodiscard]] bool has_own_weights() const;
  /// Of its report and its CSV files.
  [[nodiscard]] io::Paths own_tables() const;
  /// Those of its folders that are its folds'.
  [[nodiscard]] std::vector<RunFolder> own_folds() const;
  [[nodiscard]] std::optional<Record> own_record() const;

  std::filesystem::path path_;
  std::optional<FolderLock> lock_;
};

using Rows = std::vector<std::vector<std::string>>;

/// The header and the rows of a run's history.csv or folds.csv.
Rows read_rows(const std::filesystem::path& file);

/// Whether a column of those is a loss or a metric.
bool is_score(const std::string& column);

}  // namespace lockstep::recipes
