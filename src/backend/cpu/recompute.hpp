#pragma once

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// Has the backward pass compute cheap elementwise values again, from what it keeps anyway, in the
/// place of keeping them too. Of a convolution, BatchNorm and activation, only the first's result
/// then stays in memory. Attention's scores are computed again too. Values of fewer than
/// `least_bytes` are left as they are.
Graph recompute_in_backward_pass(const Graph& graph, std::size_t least_bytes);

}  // namespace lockstep::backend::cpu
