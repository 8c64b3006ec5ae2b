// Non-maximum suppression, and the form that its result has.
#include "retrieval/features.hpp"

#include "core/fail.hpp"
#include "core/types.hpp"

namespace lockstep::retrieval {
namespace {

double intersection_over_union(const Candidate& a, const Candidate& b) {
  const auto shared = [&](double here, double there) {
    return std::clamp(a.stride + b.stride - std::abs(here - there), 0.0,
                      2 * std::min(a.stride, b.stride));
  };
  const double both = shared(a.position.x, b.position.x) * shared(a.position.y, b.position.y);
  return both / (4 * a.stride * a.stride + 4 * b.stride * b.stride - both);
}

LocalFeatures as_arrays(const std::vector<Candidate>& features) {
  std::vector<float> positions;
  std::vector<float> strides;
  std::vector<float> scores;
  std::vector<float> descriptors;
  for (const auto& [position, stride, score, descriptor] : features) {
    positions.push_back(static_cast<float>(position.x));
    positions.push_back(static_cast<float>(position.y));
    strides.push_back(static_cast<float>(stride));
    scores.push_back(score);
    descriptors.insert(descriptors.end(), descriptor.begin(), descriptor.end());
  }
  const std::int64_t count = std::ssize(features);
  return {Array({count, 2}, positions), Array({count}, strides), Array({count}, scores),
          Array({count, std::ssize(features[0].descriptor)}, descriptors)};
}

}  // namespace

LocalFeatures strongest(std::vector<Candidate> candidates, const ExtractorOptions& options) {
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  std::vector<Candidate> kept;
  for (const Candidate& candidate : candidates) {
    const auto suppresses = [&](const Candidate& stronger) {
      return intersection_over_union(stronger, candidate) > options.max_overlap;
    };
    if (std::ranges::none_of(kept, suppresses)) kept.push_back(candidate);
    if (std::ssize(kept) == options.count) break;
  }
  return as_arrays(kept);
}

void validate(const LocalFeatures& features) {
  const auto& [positions, strides, scores, descriptors] = features;
  const std::int64_t count = scores.elements();
  if (type_of(positions) == Type{f32, {count, 2}} && type_of(strides) == Type{f32, {count}} &&
      type_of(scores) == Type{f32, {count}} && descriptors.dtype() == f32 &&
      descriptors.shape().rank() == 2 && descriptors.shape()[0] == count) {
    return;
  }
  fail("local features cannot have the positions {}, strides {}, scores {} and descriptors {}.",
       to_string(type_of(positions)), to_string(type_of(strides)), to_string(type_of(scores)),
       to_string(type_of(descriptors)),
       Hint("Give each a row for each feature, as an Extractor does."));
}

}  // namespace lockstep::retrieval
