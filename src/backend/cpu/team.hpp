#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>

namespace lockstep::backend::cpu {

/// Sizes this thread's OpenMP team, which oneDNN shares, for as long as it lives.
class TeamSize {
 public:
  explicit TeamSize(int threads);
  ~TeamSize();
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;

 private:
  int outer_;
};

/// Makes the first `threads` of the team treat denormal floats as 0 for as long as it lives.
/// Denormals cost up to a hundred cycles each, and decaying optimizer moments are full of them.
class FlushDenormals {
 public:
  explicit FlushDenormals(int threads);
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  int threads_;
};

/// Below this many elements, waking a second thread costs more than it saves.
constexpr std::int64_t least_shared_work = 1 << 16;

/// How many parts to cut `items` into, when all of them together touch `work` elements.
inline int parts_for(std::int64_t items, std::int64_t work, int threads) {
  return work < least_shared_work ? 1 : static_cast<int>(std::min<std::int64_t>(threads, items));
}

/// Calls `fn(part, begin, end)` on even shares of 0 up to `items`, in parallel. The shares depend
/// on `parts` alone, so sums are taken in the same order however many threads turn up.
template <class Fn>
void for_each_part(int parts, std::int64_t items, const Fn& fn) {
  if (parts == 1) return fn(0, 0, items);
  std::exception_ptr failure;
#pragma omp parallel for schedule(static)
  for (int part = 0; part < parts; ++part) {
    try {
      fn(part, items * part / parts, items * (part + 1) / parts);
    } catch (...) {
#pragma omp critical(lockstep_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lockstep::backend::cpu
