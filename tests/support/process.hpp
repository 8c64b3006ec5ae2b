#pragma once

#include <chrono>
#include <iosfwd>
#include <string>
#include <vector>

namespace lockstep::test {

struct ProcessOptions {
  /// "NAME=VALUE" entries, on top of this process's own environment.
  std::vector<std::string> environment{};
  /// After this the command is killed, with all else in its process group.
  std::chrono::milliseconds time_limit = std::chrono::seconds(120);
};

struct Outcome {
  /// The exit status, or as in a shell 128 plus the signal that ended it.
  int status = 0;
  std::string out;
  std::string err;
  bool timed_out = false;
};

/// Runs a command to its end, with no shell and an empty standard input. A program named without a
/// slash is looked for in PATH. Throws if it cannot be started.
Outcome run_process(const std::vector<std::string>& command, const ProcessOptions& options = {});

/// For a failed test's message: `EXPECT_EQ(outcome.status, 0) << outcome`.
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

}  // namespace lockstep::test
