#pragma once

#include "lockstep/tensor.hpp"

namespace lockstep::recipes {

/// A value through which alone an input reaches some outputs.
struct Bottleneck {
  Tensor value;
  /// Whether a matrix product lies between it and them.
  bool feeds_product;
};

/// Inside a step: those of `f32` that have a row for each example, the last first. This finds a
/// network's features and maps whatever its layers are called, and in a user's own layers too.
std::vector<Bottleneck> find_bottlenecks(const Tensor& input, const std::vector<Tensor>& outputs);

}  // namespace lockstep::recipes
