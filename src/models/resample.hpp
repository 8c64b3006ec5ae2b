#pragma once

#include "lockstep/tensor.hpp"

namespace lockstep::models {

/// Brings a `[height, width, channels]` grid to another size, as PyTorch's bicubic `interpolate`
/// does with `antialias`. It is two products with constants, so gradients reach the grid.
Tensor resample_grid(const Tensor& grid, Extent size);

}  // namespace lockstep::models
