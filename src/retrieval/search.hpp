#pragma once

#include <span>

#include "lockstep/retrieval.hpp"

// What searching shares with matching and re-ranking.
namespace lockstep::retrieval {

/// The order of a ranking.
inline constexpr auto is_better = [](const Neighbor& a, const Neighbor& b) {
  return a.score != b.score ? a.score > b.score : a.position < b.position;
};

/// Fails unless both are `f32[count, width]`, of one width.
void require_comparable(const Array& a, const Array& b);

/// Fills `out` with a row for each row of `a`, and a column for each of `b`. Neither may be empty.
void dot_products(const Array& a, const Array& b, std::span<float> out);

/// Fails unless there is a ranking for each query, and each position lies in the index.
void require_rankings_of(const std::vector<Ranking>& rankings, std::int64_t index_size,
                         std::int64_t queries);

}  // namespace lockstep::retrieval
