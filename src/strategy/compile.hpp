#pragma once

#include "strategy/state.hpp"

namespace lockstep {

/// The outputs of a graph that has no parameters.
std::vector<Array> evaluate_on_cpu(const graph::Graph& graph);

/// Runs the passes that all back ends share on a traced graph.
graph::Graph prepare(const graph::Graph& traced, MatrixPrecision precision = MatrixPrecision::f32);

/// Compiles a prepared graph, or finds it among those that this process compiled lately.
std::shared_ptr<backend::Program> compile(const graph::Graph& graph, const Strategy& strategy);

/// How many graphs this process has compiled, not counting those that it found.
std::int64_t compilations();

}  // namespace lockstep
