// A caller offers its job to idle workers, and starts on the chunks itself. When they have all been
// taken, it withdraws the offers that are still open. So it never waits for a worker that has not
// begun, which on a busy machine may not get a core for milliseconds.
#include "backend/cpu/thread_pool.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "backend/cpu/float_mode.hpp"

namespace lockstep::backend::cpu {
namespace {

/// Waits for a condition on atomics. It spins through the gap between two kernels, then lets other
/// threads have the core, and sleeps once the wait is long beside the cost of being woken.
class Waiter {
 public:
  template <class Condition>
  void wait_until(const Condition& holds) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds spinning(10);
    constexpr std::chrono::microseconds yielding(1000);
    for (const Clock::time_point start = Clock::now(); !holds();) {
      const Clock::duration waited = Clock::now() - start;
      if (waited > yielding) return sleep_until(holds);
      if (waited > spinning) std::this_thread::yield();
    }
  }

  /// For after a change that may make a condition hold.
  void notify() {
    if (sleepers_ == 0) return;
    // Taking the lock keeps this from falling between a sleeper's last look and its sleep.
    {
      const std::scoped_lock lock(mutex_);
    }
    woken_.notify_all();
  }

 private:
  template <class Condition>
  void sleep_until(const Condition& holds) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    woken_.wait(lock, holds);
    --sleepers_;
  }

  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable woken_;
};

struct Job {
  void take_chunks(int seat) {
    for (std::int64_t chunk = next_chunk++; chunk < chunks; chunk = next_chunk++) {
      try {
        function(context, seat, chunk);
      } catch (...) {
        const std::scoped_lock lock(failing);
        if (failure && failed_chunk < chunk) continue;
        failure = std::current_exception();
        failed_chunk = chunk;
      }
    }
  }

  std::int64_t chunks = 0;
  const void* context = nullptr;
  ChunkFunction function = nullptr;
  unsigned float_mode = 0;
  std::atomic<std::int64_t> next_chunk = 0;
  /// The workers that have begun and ended.
  std::atomic<int> seated = 0;
  std::atomic<int> finished = 0;
  std::mutex failing{};
  std::exception_ptr failure{};
  std::int64_t failed_chunk = 0;
};

class Pool {
 public:
  void run(Job& job, int helpers) {
    int offers = 0;
    int asked = 0;
    for (; offers < helpers && (asked < size_ || grow(asked)); ++asked) {
      Worker& worker = *workers_[asked];
      if (!worker.replace(nullptr, &job)) continue;
      worker.waiter.notify();
      ++offers;
    }
    job.take_chunks(0);
    for (int i = 0; i < asked; ++i) offers -= workers_[i]->replace(&job, nullptr) ? 1 : 0;
    callers_.wait_until([&] { return job.finished == offers; });
  }

 private:
  struct alignas(64) Worker {
    bool replace(Job* expected, Job* wanted) {
      return offer == expected && offer.compare_exchange_strong(expected, wanted);
    }

    /// Null while it is idle, and `&busy_` while it works.
    std::atomic<Job*> offer = nullptr;
    Waiter waiter;
  };

  /// Sees to it that a worker of this number exists. Without it, the others do its share.
  bool grow(int number) {
    const std::scoped_lock lock(growing_);
    if (number < size_) return true;
    if (number == std::ssize(workers_)) return false;
    workers_[number] = std::make_unique<Worker>();
    try {
      std::thread([this, &worker = *workers_[number]] { serve(worker); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++size_;
    return true;
  }

  [[noreturn]] void serve(Worker& worker) {
    while (true) {
      Job* job = nullptr;
      worker.waiter.wait_until([&] { return (job = worker.offer) != nullptr; });
      if (!worker.replace(job, &busy_)) continue;
      {
        const FloatMode mode(job->float_mode);
        job->take_chunks(++job->seated);
      }
      // Idle first, so that the caller's next job finds it. The job may be gone after the next
      // line.
      worker.offer = nullptr;
      ++job->finished;
      callers_.notify();
    }
  }

  std::array<std::unique_ptr<Worker>, 1024> workers_;
  std::atomic<int> size_ = 0;
  std::mutex growing_;
  Waiter callers_;
  Job busy_;
};

/// A pool is never destroyed, since its workers run to the end of the process. A forked child has
/// none of them, and starts a pool of its own.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

void run_in_pool(int threads, std::int64_t chunks, const void* context, ChunkFunction function) {
  Job job{.chunks = chunks,
          .context = context,
          .function = function,
          .float_mode = FloatMode::current()};
  pool().run(job, static_cast<int>(std::min<std::int64_t>(threads, chunks)) - 1);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace lockstep::backend::cpu
