#pragma once

#include "lockstep/retrieval.hpp"

namespace lockstep::retrieval {

/// One cell of a feature map, as in LocalFeatures.
struct Candidate {
  Point position;
  double stride;
  float score;
  std::span<const float> descriptor;
};

/// The strongest candidates, each of which overlaps no stronger one that is kept by too much. There
/// must be at least one.
LocalFeatures strongest(std::vector<Candidate> candidates, const ExtractorOptions& options);

/// Fails unless the four arrays fit one another.
void validate(const LocalFeatures& features);

}  // namespace lockstep::retrieval
