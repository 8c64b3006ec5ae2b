#pragma once

#include "io/own_files.hpp"
#include "lockstep/checkpoints.hpp"
#include "lockstep/files.hpp"

namespace lockstep {

/// Numbered files of arrays, each with a version, the run's settings and a checksum. Every rank
/// makes each call, and the chief alone touches the disk.
class CheckpointFolder {
 public:
  struct Contents {
    /// For messages.
    std::string file;
    Arrays entries;
  };

  /// Makes and locks the folder.
  CheckpointFolder(Strategy strategy, std::filesystem::path path, CheckpointOptions options);

  /// Adds a file, and only then removes the oldest.
  void write(const std::function<Arrays()>& entries) const;
  /// The latest that is intact. Damaged ones are reported and set aside, but that all are is an
  /// error.
  [[nodiscard]] std::optional<Contents> read_latest() const;

  struct Glance {
    Named<std::string> settings;
    /// The epoch at which the `fit` that saved it began.
    int first_epoch;
    /// The paths of the model's weights that it holds.
    std::vector<std::string> weights;
  };
  /// At the latest in a folder that is intact, if any. It changes nothing.
  static std::optional<Glance> glance(const std::filesystem::path& path);

  /// The checkpoints in a folder, with damaged ones that can still be told for such.
  static io::Paths own_files(const std::filesystem::path& path);
  /// The other files that have a checkpoint's name.
  static io::Paths namesakes(const std::filesystem::path& path);

 private:
  [[nodiscard]] std::optional<Contents> read_on_chief() const;

  Strategy strategy_;
  std::filesystem::path path_;
  CheckpointOptions options_;
  std::optional<FolderLock> lock_;
};

}  // namespace lockstep
