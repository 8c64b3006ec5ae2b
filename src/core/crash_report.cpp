#include "core/crash_report.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <string_view>
#include <utility>

#include "lockstep/logging.hpp"

namespace lockstep {
namespace {

constexpr std::array<std::pair<int, std::string_view>, 5> fatal_signals = {{{SIGSEGV, "SIGSEGV"},
                                                                            {SIGBUS, "SIGBUS"},
                                                                            {SIGABRT, "SIGABRT"},
                                                                            {SIGFPE, "SIGFPE"},
                                                                            {SIGILL, "SIGILL"}}};

// Of the whole process, since the signal may come on a plugin's thread.
std::atomic<const char*> current_phase = nullptr;
std::atomic<std::int64_t> current_step = 0;
std::atomic<int> current_epoch = 0;

/// Text that is put together without the heap, which may be what is broken.
class Line {
 public:
  Line& operator<<(std::string_view text) {
    size_ += text.copy(text_.data() + size_, text_.size() - size_);
    return *this;
  }
  Line& operator<<(std::int64_t number) {
    size_ =
        std::to_chars(text_.data() + size_, text_.data() + text_.size(), number).ptr - text_.data();
    return *this;
  }
  void print() const {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, text_.data(), size_);
  }

 private:
  std::array<char, 200> text_{};
  std::size_t size_ = 0;
};

void report_crash(int signal) {
  const char* doing = current_phase;
  Line line;
  line << "\nlockstep: "
       << std::ranges::find(fatal_signals, signal, &std::pair<int, std::string_view>::first)->second
       << " while " << (doing != nullptr ? doing : "running the program's own code");
  if (current_step > 0) line << ", at step " << current_step.load();
  if (current_epoch > 0) line << " of epoch " << current_epoch.load();
  (line << ".\n").print();
  std::raise(signal);
}

}  // namespace

void report_fatal_signals() {
  for (const auto& [signal, name] : fatal_signals) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = report_crash;
    action.sa_flags = SA_RESETHAND;
    sigaction(signal, &action, nullptr);
  }
}

Phase::Phase(const char* doing) : outer_(current_phase.exchange(doing)) {}

Phase::~Phase() { current_phase = outer_; }

void note_step(std::int64_t step, int epoch) {
  current_step.store(step, std::memory_order_relaxed);
  current_epoch.store(epoch, std::memory_order_relaxed);
}

}  // namespace lockstep
