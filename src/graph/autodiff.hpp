#pragma once

#include <vector>

#include "lockstep/tensor.hpp"

namespace lockstep::graph {

/// Adds the reverse-mode gradients of a scalar loss to the current trace. The gradient of a source
/// that the loss does not depend on is left undefined. Only paths to a source are differentiated.
std::vector<Tensor> backpropagate(const Tensor& loss, const std::vector<Tensor>& sources);

}  // namespace lockstep::graph
