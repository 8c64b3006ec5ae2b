#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/cpu/thread_pool.hpp"

namespace lockstep::backend::cpu {

/// Below this many elements, waking a second thread costs more than it saves.
constexpr std::int64_t least_shared_work = 1 << 16;

/// How many parts to cut `items` into, when all of them together touch `work` elements.
inline int parts_for(std::int64_t items, std::int64_t work, int threads) {
  return work < least_shared_work ? 1 : static_cast<int>(std::min<std::int64_t>(threads, items));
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
