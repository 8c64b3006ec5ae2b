#pragma once

#include "lockstep/model.hpp"

namespace lockstep::recipes {

/// Remembers the epoch that validates best, through all phases of a run and in its checkpoints.
/// That is by accuracy and then by loss, or for several heads by loss.
class BestEpoch {
 public:
  /// The weights that are kept: all that any phase trains.
  explicit BestEpoch(const Layer& model);

  [[nodiscard]] const Callback& callback() const { return callback_; }

  struct Found {
    /// From 1.
    int epoch;
    Scores scores;
  };
  /// Once an epoch has ended: gives the model the best one's weights.
  [[nodiscard]] Found restore() const;

 private:
  Layer model_;
  Callback callback_;
};

}  // namespace lockstep::recipes
