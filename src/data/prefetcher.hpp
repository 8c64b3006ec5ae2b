#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "data/batches.hpp"

namespace lockstep::data {

/// Decodes the batch that is being read, and those after it, on worker threads and the reader's
/// own. Timing decides who decodes a row and when, and never what comes out.
class Prefetcher {
 public:
  Prefetcher(std::shared_ptr<const BatchPlan> plan, const PrefetchOptions& options);
  /// Waits only for the rows that workers have in hand.
  ~Prefetcher();
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  /// A share of a batch, which must have rows. If rows fail, the first one's error is thrown.
  Arrays read(std::int64_t batch, const Share& share);

 private:
  struct Job;
  using Lock = std::unique_lock<std::mutex>;
  using Seconds = std::chrono::duration<double>;

  /// Sets the queue to `batch` and those ahead of it, and keeps the jobs that it has for them.
  void schedule(std::int64_t batch, const Share& share);
  void wake_workers(const Job& current);
  void work();
  /// The first job with rows that nobody has claimed, or null.
  [[nodiscard]] std::shared_ptr<Job> next_job() const;
  /// Claims some rows of a job, and decodes them with the lock released.
  void advance(Job& job, Lock& lock);
  void finish(Job& job, Lock& lock);

  const std::shared_ptr<const BatchPlan> plan_;
  const PrefetchOptions options_;

  std::mutex mutex_;
  std::condition_variable work_waiting_;
  std::condition_variable job_done_;
  std::deque<std::shared_ptr<Job>> queue_;
  std::vector<std::thread> workers_;
  Seconds row_time_{1};  ///< of the latest rows; they count as slow until some have been timed
  bool stopping_ = false;
};

}  // namespace lockstep::data
