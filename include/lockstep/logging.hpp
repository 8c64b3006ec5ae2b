#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)

namespace lockstep {

/// How much a message matters, from least to most.
enum class LogLevel : std::uint8_t {
  /// The state of a progress bar, which the next message replaces. An empty text ends the bar.
  progress,
  /// An epoch's scores, a download, or the output of `print`.
  info,
  /// Something is wrong, and the work goes on.
  warning,
  /// A failure that no call is left to throw.
  error
};

/// One message from the library.
struct LogMessage {
  LogLevel level = LogLevel::info;
  /// It has no final line end, and no terminal escapes.
  std::string text{};
  /// For `progress`: the share of the work that is done, from 0 to 1.
  double fraction = 0;
};

/// Receives messages, on whichever thread they arise and so perhaps on several at once. The library
/// drops any exception that it throws.
using LogSink = std::function<void(const LogMessage&)>;

/// Sends this process's messages to `sink`, and returns the sink that was set before. An empty
/// function stands for the default, which writes to standard error.
LogSink set_log_sink(LogSink sink);

/// Text that is safe on one line of a terminal: control characters are spelled as `\n` or `\u001b`.
std::string printable(std::string_view text);

/// Asks for a line on standard error, with what the library was doing, if SIGSEGV, SIGBUS, SIGABRT,
/// SIGFPE or SIGILL ends the process. A signal that has a handler already keeps it.
void report_fatal_signals();

}  // namespace lockstep

#pragma GCC visibility pop
