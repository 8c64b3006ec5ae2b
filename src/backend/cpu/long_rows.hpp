#pragma once

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// A loop's tile lies in its last two axes. Where a sum or a broadcast parts a short last axis from
/// the one before it, as in a normalisation by groups of channels, tiles would be tiny. This has
/// such an op take two steps, of which the large one treats those two axes alike.
Graph with_long_rows(const Graph& graph);

}  // namespace lockstep::backend::cpu
