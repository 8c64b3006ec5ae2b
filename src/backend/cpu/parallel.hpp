#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/cpu/thread_pool.hpp"

namespace lockstep::backend::cpu {

/// Below this many elements, waking a second thread costs more than it saves.
constexpr std::int64_t least_shared_work = 1 << 15;

/// How many parts to cut `items` into, when all of them together touch `work` elements.
inline int parts_for(std::int64_t items, std::int64_t work, int threads) {
  constexpr std::int64_t least_part = least_shared_work / 8;
  if (work < least_shared_work) return 1;
  return static_cast<int>(std::min<std::int64_t>({threads, items, work / least_part}));
}

/// Threads in equal teams. Each team works on one item at a time, by calls from inside a chunk.
struct Teams {
  int count;
  int size;
};

/// The most teams that keep the threads busy for eight ninths of the time that `items` take.
inline Teams teams_for(std::int64_t items, int threads) {
  for (int count = static_cast<int>(std::min<std::int64_t>(items, threads)); count > 1; --count) {
    const std::int64_t rounds = (items + count - 1) / count;
    if (8 * rounds * threads <= 9 * items * (threads / count)) return {count, threads / count};
  }
  return {1, threads};
}

/// Calls `fn(seat, chunk)` for each of `chunks`, on up to `threads` threads. A thread takes the
/// next chunk when it is free, so nothing that is computed may depend on `seat`. That is below
/// `threads`, and no two calls that overlap have the same, which makes it the place of their
/// scratch memory.
template <class Fn>
void for_each_chunk(int threads, std::int64_t chunks, const Fn& fn) {
  run_in_pool(threads, chunks, &fn, [](const void* context, int seat, std::int64_t chunk) {
    (*static_cast<const Fn*>(context))(seat, chunk);
  });
}

/// Calls `fn(part, begin, end)` on even shares of 0 up to `items`, in parallel. The shares depend
/// on `parts` alone, so sums are taken in the same order whichever threads turn up.
template <class Fn>
void for_each_part(int parts, std::int64_t items, const Fn& fn) {
  if (parts == 1) return fn(0, 0, items);
  for_each_chunk(parts, parts, [&](int, std::int64_t part) {
    fn(static_cast<int>(part), items * part / parts, items * (part + 1) / parts);
  });
}

}  // namespace lockstep::backend::cpu
