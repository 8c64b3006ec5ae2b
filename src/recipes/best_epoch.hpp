#pragma once

#include "lockstep/model.hpp"

namespace lockstep::recipes {

/// Remembers the epoch that validates best, through all phases of a run and in its checkpoints.
/// That is by a score, and among equals by the loss.
class BestEpoch {
 public:
  struct Rule {
    std::string monitor;
    /// From epoch `first_to_stop` on, counted from 0, so many epochs without a gain end training.
    std::optional<int> patience{};
    int first_to_stop = 0;
  };
  /// The weights that are kept, if any: all that any phase trains.
  BestEpoch(const std::optional<Layer>& model, const Rule& rule);

  [[nodiscard]] const Callback& callback() const { return callback_; }

  struct Found {
    /// From 1.
    int epoch;
    Scores scores;
  };
  /// Once an epoch has ended: gives the model the best one's weights.
  [[nodiscard]] Found restore() const;

 private:
  std::optional<Layer> model_;
  Callback callback_;
};

}  // namespace lockstep::recipes
