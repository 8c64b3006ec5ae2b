#include "lockstep/random.hpp"

#include <bit>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "core/threefry.hpp"

namespace lockstep {
namespace {

std::array<std::uint32_t, 2> halves(std::uint64_t word) {
  return {static_cast<std::uint32_t>(word), static_cast<std::uint32_t>(word >> 32)};
}

std::uint64_t encrypt(std::uint64_t key, std::uint64_t counter) {
  const auto [low, high] = threefry(halves(key), halves(counter),
                                    [](std::uint32_t word, int by) { return std::rotl(word, by); });
  return std::uint64_t{high} << 32 | low;
}

}  // namespace

// Forks use the complemented key, which keeps them apart from this stream's own draws.
Random Random::fork(std::uint64_t branch) const { return Random(encrypt(~key_, branch)); }

Random Random::fork(std::string_view branch) const { return fork(stable_hash(branch)); }

std::uint64_t Random::bits() { return encrypt(key_, counter_++); }

std::int64_t Random::below(std::int64_t bound) {
  if (bound <= 0) fail("Random::below needs a positive bound, but got {}.", bound);
  // The bias is bound / 2^64.
  return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(bound));
}

double Random::uniform(double low, double high) {
  return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
}

double Random::normal() {
  const auto [first, second] = halves(bits());
  const double radius = std::sqrt(-2 * std::log((first + 1.0) * 0x1p-32));
  return radius * std::cos(2 * std::numbers::pi * (second * 0x1p-32));
}

}  // namespace lockstep
