#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace lockstep {

/// Threefry-2x32 with 20 rounds (Salmon et al. 2011, "Parallel random numbers: as easy as 1, 2,
/// 3"). `Word` is `uint32_t` on the host and a u32 Tensor in a step, so both give the same bits.
template <class Word, class RotateLeft>
std::array<Word, 2> threefry(const std::array<Word, 2>& key, const std::array<Word, 2>& counter,
                             RotateLeft rotate_left) {
  constexpr std::array<int, 8> rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::uint32_t parity = 0x1BD11BDA;
  const std::array<Word, 3> schedule = {key[0], key[1], key[0] ^ key[1] ^ parity};
  const std::array<Word, 5> second = {schedule[2] + 1U, schedule[0] + 2U, schedule[1] + 3U,
                                      schedule[2] + 4U, schedule[0] + 5U};
  Word x0 = counter[0] + schedule[0];
  Word x1 = counter[1] + schedule[1];
#pragma GCC unroll 20
  for (int round = 0; round < 20; ++round) {
    x0 = x0 + x1;
    x1 = rotate_left(x1, rotations[round % 8]) ^ x0;
    if (round % 4 == 3) {
      x0 = x0 + schedule[(round / 4 + 1) % 3];
      x1 = x1 + second[round / 4];
    }
  }
  return {x0, x1};
}

/// FNV-1a. Unlike `std::hash` it is the same in every build, so it may key random numbers.
constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return hash;
}

}  // namespace lockstep
