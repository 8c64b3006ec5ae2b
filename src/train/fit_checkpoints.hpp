#pragma once

#include <chrono>
#include <map>

#include "lockstep/model.hpp"
#include "train/checkpoint_folder.hpp"

namespace lockstep {

/// Saves and restores one `fit`.
///
/// Several fits may follow one another in one folder, each starting at the epoch where the last one
/// ended. So a checkpoint notes the epoch at which its own fit began, and holds every epoch's
/// scores.
class FitCheckpointer {
 public:
  enum class Found : std::uint8_t { nothing, earlier_fit, this_fit, later_fit };

  FitCheckpointer(const Model& model, const FitOptions& options, const data::Dataset& batches);

  /// Fills in `history` from whatever there is, and restores all else if it is this fit's own.
  Found restore(FitProgress& progress, std::map<int, Scores>& history);
  void save(const FitProgress& progress, const std::map<int, Scores>& history);

  [[nodiscard]] bool is_due_after_step(const FitProgress& progress) const;
  [[nodiscard]] bool is_due_after_epoch() const;

 private:
  [[nodiscard]] Named<Tracked> tracked() const;

  const Model& model_;
  const FitOptions& options_;
  /// What the position in the data means: its length, the batch size and the epoch's length.
  Array layout_;
  CheckpointFolder folder_;
  std::chrono::steady_clock::time_point last_saved_ = std::chrono::steady_clock::now();
};

}  // namespace lockstep
