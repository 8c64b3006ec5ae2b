#pragma once

#include <algorithm>
#include <array>
#include <cctype>

#include "lockstep/callbacks.hpp"

namespace lockstep {

inline bool wants_lower(const Monitor& monitor) {
  if (monitor.better != Monitor::Better::automatic) return monitor.better == Monitor::Better::lower;
  std::string name = monitor.name;
  for (char& letter : name)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  constexpr std::array endings = {"loss", "error", "mae", "mse", "entropy"};
  return std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

}  // namespace lockstep
