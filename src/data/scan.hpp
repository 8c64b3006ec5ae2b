#pragma once

#include "data/orders.hpp"

namespace lockstep::data {

/// Calls `keep` for each position, on all cores, and returns in order those that it held for. With
/// a log, a position that fails is counted there and left out; without, the first one's error is
/// thrown. It is an error too if all of them fail.
Positions scan(const Examples& examples, SkipLog* log,
               const std::function<bool(std::int64_t position)>& keep);

}  // namespace lockstep::data
