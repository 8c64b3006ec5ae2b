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

/// The `after_epoch` of a built-in callback, which adds no score, and may watch one.
struct Watcher {
  void operator()(FitProgress& progress) const { act(progress); }

  std::optional<std::string> watched;
  std::function<void(FitProgress&)> act;
};

struct Compiled;

/// Fails, before any training, if a built-in callback watches a score that there will not be.
void require_watched_scores(const std::vector<Callback>& callbacks, const Compiled& compiled,
                            bool has_validation);

}  // namespace lockstep
