#pragma once

#include "backend/cpu/bands/bands.hpp"

namespace lockstep::backend::cpu {

/// An optimizer is traced after the whole backward pass, which would keep every gradient alive to
/// the end. This moves each of its loops up to where the gradient is ready and the old weight is no
/// longer needed. `kernels` has the one for each whole stage.
std::vector<Chain> with_early_updates(const Stages& stages, const Kernels& kernels,
                                      std::vector<Chain> chains, std::size_t large_value);

}  // namespace lockstep::backend::cpu
