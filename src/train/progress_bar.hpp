#pragma once

#include <chrono>
#include <functional>

#include "lockstep/training.hpp"

namespace lockstep {

/// Reports one `fit` to the log: often where a line can be redrawn, and elsewhere now and then.
class ProgressBar {
 public:
  /// `unit` is what an example is called: "images". `epochs_in_all` counts later fits too.
  ProgressBar(int epochs, std::string unit, int epochs_in_all = 0);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void start_epoch();
  /// `scores` is called only if something is to be shown, since it waits for the device.
  void after_step(const FitProgress& progress, std::int64_t rows,
                  const std::function<Scores()>& scores);
  void after_epoch(const FitProgress& progress);
  /// For a pass that is no epoch of training, and that began at `start_epoch`.
  void after_batch(const std::string& title, std::int64_t done, std::int64_t batches,
                   std::int64_t rows);

 private:
  using Clock = std::chrono::steady_clock;

  /// Counts a step, and says whether it is time to show a line.
  bool count_step(std::int64_t rows);
  [[nodiscard]] double seconds_for(std::int64_t steps) const;
  /// `share` is how much of all the work is done.
  void show(const std::string& title, std::int64_t step, std::int64_t steps, double seconds_left,
            const Scores& scores, double share);

  bool can_redraw_;
  int epochs_;
  int epochs_in_all_;
  std::string unit_;
  bool is_shown_ = false;
  Clock::time_point epoch_start_;
  Clock::time_point last_shown_;
  /// Since `start_epoch`, which after resuming is not the epoch's first step.
  std::int64_t rows_ = 0;
  std::int64_t steps_ = 0;
  double rate_ = 0;
  /// What the last epoch took after its last step, which is mostly validation.
  double seconds_after_steps_ = 0;
  Clock::time_point last_step_;
};

}  // namespace lockstep
