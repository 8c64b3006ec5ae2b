#pragma once

#include "graph/graph.hpp"

namespace lockstep::graph {

/// Rounds to bf16 the operands of every matrix product and convolution, and the large activations
/// around them. A rounding is a conversion to `bf16` and one back, so every other node keeps its
/// dtype, and a back end may hold a rounded value in two bytes.
///
/// An activation has a row for each example of the batch, and is computed from a product. It is
/// large if it has three axes or more, as images and sequences do. So weights, their gradients,
/// statistics, attention's scores and the logits of a classifier stay `f32`. No size plays a part,
/// and the pass comes before `split`: the same values are rounded at any batch size and on any
/// number of replicas.
Graph mix_precision(const Graph& graph);

}  // namespace lockstep::graph
