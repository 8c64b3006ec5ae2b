#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <thread>

#include "support/testing.hpp"

namespace lockstep::test {
namespace {

std::vector<std::string> environment_with(std::vector<std::string> entries) {
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    const auto replaces_it = [&](const std::string& other) { return other.starts_with(name); };
    if (std::ranges::none_of(entries, replaces_it)) entries.emplace_back(entry);
  }
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// The output goes to files, which unlike pipes never fill up and block the command.
pid_t start(std::vector<std::string> command, std::vector<std::string> environment,
            const std::filesystem::path& out, const std::filesystem::path& err) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command.at(0).c_str(), &files, &attributes,
                   null_terminated(command).data(), null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
  }
  return child;
}

}  // namespace

Outcome run_process(const std::vector<std::string>& command, const ProcessOptions& options) {
  const TempDir dir;
  const auto deadline = std::chrono::steady_clock::now() + options.time_limit;
  const pid_t child =
      start(command, environment_with(options.environment), dir / "out", dir / "err");
  bool timed_out = false;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (!timed_out && std::chrono::steady_clock::now() > deadline) {
      timed_out = true;
      kill(-child, SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_text(dir / "out"),
          read_text(dir / "err"), timed_out};
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
             << "\nstandard output:\n"
             << outcome.out << "standard error:\n"
             << outcome.err;
}

}  // namespace lockstep::test
