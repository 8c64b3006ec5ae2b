#include "data/prefetcher.hpp"

#include <cmath>
#include <exception>
#include <system_error>
#include <utility>

#include "core/call_site.hpp"
#include "core/machine.hpp"

namespace lockstep::data {
namespace {

/// The least work that is worth a lock or a wake-up, which costs some tens of microseconds.
constexpr std::chrono::microseconds worthwhile{100};

}  // namespace

/// One share of one batch. The mutex guards all but `examples`, whose elements belong to whoever
/// claimed them, and then to whoever finishes the job.
struct Prefetcher::Job {
  explicit Job(Rows rows) : rows(rows), examples(rows.size()), undecoded(rows.size()) {}

  [[nodiscard]] std::int64_t unclaimed() const { return rows.size() - claimed; }

  Rows rows;
  std::vector<Arrays> examples;
  std::int64_t claimed = 0;
  std::int64_t undecoded;
  bool done = false;
  Arrays result;
  std::exception_ptr error;
  std::int64_t failed_row = 0;
};

Prefetcher::Prefetcher(std::shared_ptr<const BatchPlan> plan, const PrefetchOptions& options)
    : plan_(std::move(plan)), options_(options) {}

Prefetcher::~Prefetcher() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  work_waiting_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

Arrays Prefetcher::read(std::int64_t batch, const Share& share) {
  Lock lock(mutex_);
  schedule(batch, share);
  const std::shared_ptr<Job> job = queue_.front();
  wake_workers(*job);
  while (job->unclaimed() > 0) advance(*job, lock);
  while (!job->done) {
    // While a worker has the last rows in hand, make a start on a later batch.
    if (const std::shared_ptr<Job> later = next_job()) {
      advance(*later, lock);
    } else {
      job_done_.wait(lock);
    }
  }
  if (job->error) std::rethrow_exception(job->error);
  return job->result;
}

void Prefetcher::schedule(std::int64_t batch, const Share& share) {
  std::deque<std::shared_ptr<Job>> queue;
  const std::int64_t last = std::min(batch + options_.batches, plan_->batches - 1);
  for (; batch <= last; ++batch) {
    const Rows rows = plan_->rows(batch, share);
    if (rows.size() == 0) continue;
    const auto known = std::ranges::find_if(queue_, [&](auto& job) { return job->rows == rows; });
    queue.push_back(known != queue_.end() ? *known : std::make_shared<Job>(rows));
  }
  queue_ = std::move(queue);
}

void Prefetcher::wake_workers(const Job& current) {
  if (row_time_ * current.rows.size() < worthwhile || next_job() == nullptr) return;
  if (workers_.empty()) {
    const int threads = options_.threads > 0 ? options_.threads : cores_for_reading();
    try {
      for (int i = 0; i < threads; ++i) workers_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The system has no more threads to give. Those that there are, or the reader, will do.
    }
  }
  work_waiting_.notify_all();
}

void Prefetcher::work() {
  Lock lock(mutex_);
  while (!stopping_) {
    if (const std::shared_ptr<Job> job = next_job()) {
      advance(*job, lock);
    } else {
      work_waiting_.wait(lock);
    }
  }
}

std::shared_ptr<Prefetcher::Job> Prefetcher::next_job() const {
  const auto found = std::ranges::find_if(queue_, [](auto& job) { return job->unclaimed() > 0; });
  return found != queue_.end() ? *found : nullptr;
}

void Prefetcher::advance(Job& job, Lock& lock) {
  const double wanted = worthwhile / std::max(row_time_, Seconds(1e-9));
  const std::int64_t count = std::clamp<std::int64_t>(std::llround(wanted), 1, job.unclaimed());
  const std::int64_t begin = std::exchange(job.claimed, job.claimed + count);
  lock.unlock();

  const CallSite site(plan_->where);
  const auto start = std::chrono::steady_clock::now();
  std::exception_ptr error;
  std::int64_t row = begin;
  try {
    for (; row < begin + count; ++row) {
      job.examples[row] = plan_->examples->get(job.rows.begin + row);
    }
  } catch (...) {
    error = std::current_exception();
  }
  const Seconds elapsed = std::chrono::steady_clock::now() - start;

  lock.lock();
  if (!error) {
    row_time_ = elapsed / count;
  } else if (!job.error || row < job.failed_row) {
    job.error = error;
    job.failed_row = row;
  }
  job.undecoded -= count;
  if (job.undecoded == 0) finish(job, lock);
}

void Prefetcher::finish(Job& job, Lock& lock) {
  lock.unlock();
  try {
    if (!job.error)
      job.result = plan_->staged(stack(*plan_->examples, job.rows.begin, job.examples), job.rows);
  } catch (...) {
    job.error = std::current_exception();
  }
  job.examples.clear();
  lock.lock();
  job.done = true;
  job_done_.notify_all();
}

}  // namespace lockstep::data
