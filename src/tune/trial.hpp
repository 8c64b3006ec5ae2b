#pragma once

#include "core/handles.hpp"
#include "tune/space.hpp"

namespace lockstep::tune {

struct Trial::State {
  std::int64_t number;
  Point parameters;
  std::filesystem::path folder;
  /// This round trains for one in so many of the epochs.
  std::int64_t divisor;
  /// How many have asked for checkpoints in this round.
  mutable int fits = 0;
};

/// A mistake in the trial function, rather than a point that does not work. It ends the scan.
class Misuse : public Error {
 public:
  using Error::Error;
};

/// Inside a trial's folder.
inline constexpr std::string_view checkpoints_folder = "checkpoints";

}  // namespace lockstep::tune
