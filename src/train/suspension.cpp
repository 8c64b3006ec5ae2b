// The callbacks that ask for training to be suspended.
#include "train/suspension.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>

#include "lockstep/callbacks.hpp"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Says stop while there is still time for another step as slow as the slowest, and for a save.
class Deadline {
 public:
  explicit Deadline(Seconds limit)
      : limit_(limit),
        for_saving_(std::min(0.5 * limit, std::clamp(0.02 * limit, Seconds(2), Seconds(60)))) {}

  bool is_near() {
    const Seconds now = Clock::now() - start_;
    // The time up to the first question went to loading and compiling, which do not come again.
    if (asked_) longest_gap_ = std::max(longest_gap_, now - *asked_);
    asked_ = now;
    return now + longest_gap_ + for_saving_ >= limit_;
  }

 private:
  Clock::time_point start_ = Clock::now();
  Seconds limit_;
  Seconds for_saving_;
  Seconds longest_gap_{0};
  std::optional<Seconds> asked_;
};

std::atomic<bool> was_signalled = false;

void note_signal(int signal) {
  if (!was_signalled.exchange(true) || signal != SIGINT) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

/// Catches the signals that ask a process to end, for as long as it lives.
class Listener {
 public:
  Listener() {
    was_signalled = false;
    handle(SIGTERM, note_signal);
    handle(SIGINT, note_signal);
    // Under nohup, or in a program that has its own use for them, these two stay as they are.
    if (is_default(SIGHUP)) handle(SIGHUP, note_signal);
    if (is_default(SIGPIPE)) handle(SIGPIPE, SIG_IGN);
  }
  ~Listener() {
    for (const auto& [signal, action] : earlier_) sigaction(signal, &action, nullptr);
    was_signalled = false;
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  /// There is one at a time, so that the handlers from before it come back in any order of ending.
  static std::shared_ptr<Listener> shared() {
    static std::mutex mutex;
    static std::weak_ptr<Listener> current;
    const std::scoped_lock lock(mutex);
    std::shared_ptr<Listener> listener = current.lock();
    if (!listener) current = listener = std::make_shared<Listener>();
    return listener;
  }

 private:
  static bool is_default(int signal) {
    struct sigaction action{};
    return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL;
  }

  void handle(int signal, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, &earlier_[signal]);
  }

  std::map<int, struct sigaction> earlier_;
};

}  // namespace

bool signal_has_come() { return was_signalled; }

Callback TimeLimit(std::chrono::duration<double> limit) {
  return {.should_suspend = [deadline = std::make_shared<Deadline>(limit)] {
    return deadline->is_near();
  }};
}

Callback SuspendOnSignal() {
  return {.should_suspend = [listener = Listener::shared()] { return was_signalled.load(); }};
}

}  // namespace lockstep
