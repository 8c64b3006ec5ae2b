#pragma once

#include <cstdint>
#include <string_view>

#pragma GCC visibility push(default)

namespace lockstep {

/// Random numbers on the host: Threefry-2x32 of a key and a counter, so that a draw depends on
/// nothing but the seed, the forks taken and its own number.
class Random {
 public:
  /// Equal seeds give equal streams, on any machine.
  explicit Random(std::uint64_t seed) : key_(seed) {}

  /// An independent stream. It does not depend on how much has been drawn from this one.
  [[nodiscard]] Random fork(std::uint64_t branch) const;
  [[nodiscard]] Random fork(std::string_view branch) const;

  /// 64 random bits.
  std::uint64_t bits();
  /// An integer from 0 to `bound` - 1.
  std::int64_t below(std::int64_t bound);
  /// Uniform from `low` up to, but not including, `high`.
  double uniform(double low = 0, double high = 1);
  /// Normal, with mean 0 and standard deviation 1.
  double normal();

 private:
  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

}  // namespace lockstep

#pragma GCC visibility pop
