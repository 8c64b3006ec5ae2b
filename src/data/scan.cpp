#include "data/scan.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/call_site.hpp"
#include "core/interrupt.hpp"
#include "core/machine.hpp"
#include "data/skipping.hpp"

namespace lockstep::data {
namespace {

/// Positions are claimed in order, and a claim is always worked off. So when one fails, all before
/// it are still visited, and the error is the one that a single thread would meet.
void in_parallel(std::int64_t count, const std::function<void(std::int64_t)>& visit) {
  constexpr std::int64_t claim = 16;
  const SourceLine where = CallSite::current();
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  std::exception_ptr error;
  std::int64_t failed_at = count;
  const auto work = [&] {
    const CallSite site(where);
    std::int64_t position = 0;
    try {
      while ((position = next.fetch_add(claim)) < count) {
        throw_if_interrupted();
        for (const auto end = std::min(position + claim, count); position < end; ++position) {
          visit(position);
        }
      }
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (position < failed_at) error = std::current_exception();
      failed_at = std::min(failed_at, position);
    }
  };
  std::vector<std::thread> helpers;
  try {
    while (std::ssize(helpers) + 1 < std::min<std::int64_t>(cores_for_reading(), count / claim)) {
      helpers.emplace_back(work);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // The system has no more threads to give, and this one can do it all.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  if (error) std::rethrow_exception(error);
}

}  // namespace

Positions scan(const Examples& examples, SkipLog* log,
               const std::function<bool(std::int64_t position)>& keep) {
  enum class Verdict : std::uint8_t { bad, dropped, kept };
  std::vector<Verdict> verdicts(examples.size(), Verdict::bad);
  in_parallel(examples.size(), [&](std::int64_t position) {
    try {
      verdicts[position] = keep(position) ? Verdict::kept : Verdict::dropped;
    } catch (const Error& error) {
      if (log == nullptr || !is_bad_example(error)) throw;
      log->note(examples.describe(position), error);
    }
  });
  if (std::ranges::count(verdicts, Verdict::bad) == examples.size()) (void)keep(0);
  Positions kept;
  for (std::int64_t position = 0; position < examples.size(); ++position) {
    if (verdicts[position] == Verdict::kept) kept.push_back(position);
  }
  return kept;
}

}  // namespace lockstep::data
