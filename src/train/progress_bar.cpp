#include "train/progress_bar.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/log.hpp"

namespace lockstep {
namespace {

constexpr double seconds_between_redraws = 0.1;
constexpr double seconds_between_lines = 15;
constexpr std::int64_t bar_width = 12;
/// With fewer, the bar would push the loss off the line.
constexpr std::size_t fewest_columns_for_bar = 80;

double seconds(std::chrono::steady_clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

std::string clock_time(double total) {
  const long whole = std::lround(total);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string to_text(const Scores& scores) {
  std::string text;
  for (const auto& [name, value] : scores) text += fmt::format("  {} {:.4f}", name, value);
  return text;
}

}  // namespace

ProgressBar::ProgressBar(int epochs, std::string unit, int epochs_in_all)
    : can_redraw_(progress_columns() > 0),
      epochs_(epochs),
      epochs_in_all_(std::max(epochs, epochs_in_all)),
      unit_(std::move(unit)) {}

ProgressBar::~ProgressBar() {
  if (is_shown_) write_log({LogLevel::progress});
}

void ProgressBar::start_epoch() {
  epoch_start_ = last_shown_ = last_step_ = Clock::now();
  rows_ = steps_ = 0;
}

bool ProgressBar::count_step(std::int64_t rows) {
  last_step_ = Clock::now();
  rows_ += rows;
  ++steps_;
  rate_ = static_cast<double>(rows_) / seconds(last_step_ - epoch_start_);
  return seconds(last_step_ - last_shown_) >=
         (can_redraw_ ? seconds_between_redraws : seconds_between_lines);
}

double ProgressBar::seconds_for(std::int64_t steps) const {
  return seconds(last_step_ - epoch_start_) / static_cast<double>(steps_) *
         static_cast<double>(steps);
}

void ProgressBar::show(const std::string& title, std::int64_t step, std::int64_t steps,
                       double seconds_left, const Scores& scores, double share) {
  const std::size_t columns = progress_columns();
  std::string bar;
  if (columns >= fewest_columns_for_bar) {
    bar = fmt::format(" [{:<{}}]", std::string(bar_width * step / steps, '='), bar_width);
  }
  // The scores come last, where a narrow terminal cuts all but the loss.
  std::string line =
      fmt::format("{}{} {}/{}  {:.{}f} {}/s  {} left{}", title, bar, step, steps, rate_,
                  rate_ < 100 ? 1 : 0, unit_, clock_time(seconds_left), to_text(scores));
  // A line that wraps could not be drawn over. It is cut between two of its fields.
  if (columns > 0 && line.size() >= columns) {
    line.resize(std::min(line.rfind("  ", columns - 1), columns - 1));
  }
  write_log({LogLevel::progress, line, share});
  last_shown_ = last_step_;
  is_shown_ = true;
}

void ProgressBar::after_step(const FitProgress& progress, std::int64_t rows,
                             const std::function<Scores()>& scores) {
  if (!count_step(rows)) return;
  const int epochs_left = epochs_ - progress.epoch;
  const double left = seconds_for(epochs_left * progress.steps - progress.step) +
                      epochs_left * seconds_after_steps_;
  const double epochs_done =
      progress.epoch + static_cast<double>(progress.step) / static_cast<double>(progress.steps);
  show(fmt::format("epoch {}/{}", progress.epoch + 1, epochs_in_all_), progress.step,
       progress.steps, left, scores(), epochs_done / epochs_in_all_);
}

void ProgressBar::after_batch(const std::string& title, std::int64_t done, std::int64_t batches,
                              std::int64_t rows) {
  if (!count_step(rows)) return;
  show(title, done, batches, seconds_for(batches - done), {},
       static_cast<double>(done) / static_cast<double>(batches));
}

void ProgressBar::after_epoch(const FitProgress& progress) {
  const Clock::time_point now = Clock::now();
  seconds_after_steps_ = seconds(now - last_step_);
  log_info("epoch {}/{} took {}  {:.{}f} {}/s{}", progress.epoch + 1, epochs_in_all_,
           clock_time(progress.seconds), rate_, rate_ < 100 ? 1 : 0, unit_,
           to_text(progress.scores));
  is_shown_ = false;
}

}  // namespace lockstep
