#include "train/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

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

bool can_redraw(std::FILE* out) {
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(out)) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

/// A terminal that does not tell is taken to be wide.
std::size_t columns_of(std::FILE* terminal) {
  winsize size{};
  return ioctl(fileno(terminal), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                            : SIZE_MAX;
}

}  // namespace

ProgressBar::ProgressBar(std::FILE* out, int epochs, std::string unit)
    : out_(out), is_terminal_(can_redraw(out)), epochs_(epochs), unit_(std::move(unit)) {}

ProgressBar::~ProgressBar() {
  if (line_is_open_) std::fputc('\n', out_);
}

void ProgressBar::start_epoch() {
  epoch_start_ = last_shown_ = last_step_ = Clock::now();
  rows_ = steps_ = 0;
}

void ProgressBar::after_step(const FitProgress& progress, std::int64_t rows,
                             const std::function<Scores()>& scores) {
  last_step_ = Clock::now();
  const double elapsed = seconds(last_step_ - epoch_start_);
  rows_ += rows;
  ++steps_;
  rate_ = static_cast<double>(rows_) / elapsed;
  if (seconds(last_step_ - last_shown_) <
      (is_terminal_ ? seconds_between_redraws : seconds_between_lines)) {
    return;
  }
  last_shown_ = last_step_;
  const int epochs_left = epochs_ - progress.epoch;
  const double left = elapsed / static_cast<double>(steps_) *
                          static_cast<double>(epochs_left * progress.steps - progress.step) +
                      epochs_left * seconds_after_steps_;
  std::string bar;
  if (is_terminal_ && columns_of(out_) >= fewest_columns_for_bar) {
    bar = fmt::format(" [{:<{}}]", std::string(bar_width * progress.step / progress.steps, '='),
                      bar_width);
  }
  // The scores come last, where a narrow terminal cuts all but the loss.
  print(fmt::format("epoch {}/{}{} {}/{}  {:.{}f} {}/s  {} left{}", progress.epoch + 1, epochs_,
                    bar, progress.step, progress.steps, rate_, rate_ < 100 ? 1 : 0, unit_,
                    clock_time(left), to_text(scores())),
        false);
}

void ProgressBar::after_epoch(const FitProgress& progress) {
  const Clock::time_point now = Clock::now();
  seconds_after_steps_ = seconds(now - last_step_);
  print(fmt::format("epoch {}/{} took {}  {:.{}f} {}/s{}", progress.epoch + 1, epochs_,
                    clock_time(progress.seconds), rate_, rate_ < 100 ? 1 : 0, unit_,
                    to_text(progress.scores)),
        true);
}

void ProgressBar::print(std::string line, bool lasting) {
  line_is_open_ = is_terminal_ && !lasting;
  if (line_is_open_) {
    // A line that wraps could not be drawn over. It is cut between two of its fields.
    if (const std::size_t columns = columns_of(out_); line.size() >= columns) {
      line.resize(std::min(line.rfind("  ", columns - 1), columns - 1));
    }
  }
  if (is_terminal_) line = "\r\x1b[K" + line;
  if (!line_is_open_) line += '\n';
  std::fputs(line.c_str(), out_);
  std::fflush(out_);
}

}  // namespace lockstep
