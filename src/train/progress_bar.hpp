#pragma once

#include <chrono>
#include <functional>

#include "lockstep/training.hpp"

namespace lockstep {

/// Reports one `fit` to the log: often where a line can be redrawn, and elsewhere now and then.
class ProgressBar {
 public:
  /// `unit` is what an example is called: "images".
  ProgressBar(int epochs, std::string unit);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void start_epoch();
  /// `scores` is called only if something is to be shown, since it waits for the device.
  void after_step(const FitProgress& progress, std::int64_t rows,
                  const std::function<Scores()>& scores);
  void after_epoch(const FitProgress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  bool can_redraw_;
  int epochs_;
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
