#pragma once

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// Takes a graph from `graph::mix_precision`, and keeps in two bytes what that has rounded.
///
/// The pairs of conversions go. In their place a node may have the dtype `bf16`, which means that
/// it computes in f32 and rounds its result, and may read operands of that dtype. So the graph
/// fuses as it does in f32. Every dense product gets a bf16 first operand, which chooses its
/// kernel.
Graph with_bf16_storage(const Graph& graph);

}  // namespace lockstep::backend::cpu
