#include "core/log.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "core/hook.hpp"
#include "core/printable.hpp"

namespace lockstep {
namespace {

/// As `progress_columns`. A terminal that does not tell is taken to be wide.
std::size_t terminal_columns() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb")) {
    return 0;
  }
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : SIZE_MAX;
}

void write_to_standard_error(const LogMessage& message) {
  static std::atomic<bool> bar_is_shown = false;
  const bool is_progress = message.level == LogLevel::progress;
  const bool draws_bar = is_progress && !message.text.empty() && terminal_columns() > 0;
  const bool covers_bar = bar_is_shown.exchange(draws_bar);
  std::string text = message.text;
  if (is_progress && text.empty()) {
    // The bar's last state stays, and shows how far the work got.
    if (covers_bar) text = "\n";
  } else {
    if (draws_bar || covers_bar) text.insert(0, "\r\x1b[K");
    if (!draws_bar) text += '\n';
  }
  // In one piece, so that the lines of several threads or ranks do not run into one another.
  std::fwrite(text.data(), 1, text.size(), stderr);
  std::fflush(stderr);
}

}  // namespace

LogSink set_log_sink(LogSink sink) { return Hook<LogSink>::instance().exchange(std::move(sink)); }

void write_log(const LogMessage& message) noexcept {
  try {
    const auto sink = Hook<LogSink>::instance().get();
    const LogMessage safe{message.level, printable_lines(message.text), message.fraction};
    sink ? (*sink)(safe) : write_to_standard_error(safe);
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // Messages come from destructors too, and from one rank of several that must stay in step.
  }
}

std::size_t progress_columns() {
  return Hook<LogSink>::instance().get() ? SIZE_MAX : terminal_columns();
}

}  // namespace lockstep
