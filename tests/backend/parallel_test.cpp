#include "backend/cpu/parallel.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "backend/cpu/float_mode.hpp"

namespace lockstep::test {
namespace {

using backend::cpu::FloatMode;
using backend::cpu::for_each_chunk;
using backend::cpu::for_each_part;

/// Each chunk waits for all the others, so each has a thread of its own.
template <class Fn>
void on_all_threads(int threads, const Fn& fn) {
  std::latch all(threads);
  for_each_chunk(threads, threads, [&](int seat, std::int64_t) {
    all.arrive_and_wait();
    fn(seat);
  });
}

/// Counts in plain memory, by chunk and by seat, so that ThreadSanitizer sees any overlap.
void expect_each_chunk_once(int threads, int chunks) {
  std::vector<int> by_chunk(chunks, 0);
  std::vector<int> by_seat(threads, 0);
  for_each_chunk(threads, chunks, [&](int seat, std::int64_t chunk) {
    ++by_chunk.at(chunk);
    ++by_seat.at(seat);
  });
  EXPECT_EQ(by_chunk, std::vector<int>(chunks, 1));
  EXPECT_EQ(std::reduce(by_seat.begin(), by_seat.end()), chunks);
}

TEST(Pool, RunsEachChunkOnce) {
  for (int round = 0; round < 2000; ++round) expect_each_chunk_once(1 + round % 5, round % 23);
}

TEST(Pool, WakesWorkersThatHaveGoneToSleepAndIsWokenByThem) {
  for (int round = 0; round < 5; ++round) {
    std::vector<int> seats(4, 0);
    on_all_threads(4, [&](int seat) {
      if (seat > 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
      ++seats[seat];
    });
    EXPECT_EQ(seats, std::vector<int>(4, 1));
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

TEST(Pool, ServesSeveralCallersAndCallsFromInsideAChunk) {
  const auto call = [] {
    for (int round = 0; round < 200; ++round) {
      for_each_chunk(3, 4, [](int, std::int64_t) { expect_each_chunk_once(2, 9); });
    }
  };
  const std::jthread one(call);
  const std::jthread other(call);
  call();
}

TEST(Pool, ThrowsTheExceptionOfTheLowestPartOnceAllHaveEnded) {
  std::atomic<int> ended = 0;
  try {
    for_each_part(6, 6, [&](int part, std::int64_t, std::int64_t) {
      ++ended;
      if (part >= 2) throw std::out_of_range(std::to_string(part));
    });
    FAIL() << "nothing was thrown";
  } catch (const std::out_of_range& error) {
    EXPECT_STREQ(error.what(), "2");
  }
  EXPECT_EQ(ended, 6);
}

#if defined(__SSE__)
TEST(Pool, WorkersFlushDenormalsWhileTheirCallerDoes) {
  const auto tiny_squares = [] {
    std::vector<float> squares(4, 1);
    on_all_threads(4, [&](int seat) {
      const volatile float tiny = 0x1p-70F;
      squares[seat] = tiny * tiny;
    });
    return squares;
  };
  std::vector<float> flushed;
  {
    const FloatMode mode(FloatMode::flushing_denormals());
    flushed = tiny_squares();
  }
  EXPECT_EQ(flushed, std::vector<float>(4, 0));
  EXPECT_EQ(tiny_squares(), std::vector<float>(4, 0x1p-140F));
}
#endif

}  // namespace
}  // namespace lockstep::test
