#pragma once

#include <chrono>
#include <cstdio>
#include <functional>

#include "lockstep/training.hpp"

namespace lockstep {

/// Reports one `fit`. On a terminal it redraws one line; elsewhere it prints a line now and then.
class ProgressBar {
 public:
  /// `unit` is what an example is called: "images".
  ProgressBar(std::FILE* out, int epochs, std::string unit);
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

  void print(std::string line, bool lasting);

  std::FILE* out_;
  bool is_terminal_;
  int epochs_;
  std::string unit_;
  bool line_is_open_ = false;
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
