#pragma once

#include "recipes/cases.hpp"

namespace lockstep::recipes {

struct Suspect {
  SuspectLabel found;
  /// In `Cases::pictured`.
  std::int64_t position;
};

/// From out-of-fold predictions of classes. The most doubtful come first.
std::vector<Suspect> find_suspects(const Heads& heads, const Cases& cases);

/// The file that `Run::suspect_labels` reads.
void write_suspects(const RunFolder& folder, const std::vector<Suspect>& suspects);

}  // namespace lockstep::recipes
