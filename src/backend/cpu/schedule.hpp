#pragma once

#include <vector>

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// The work of one kernel: a single heavy op, or a loop that computes several nodes in one pass.
struct Stage {
  bool is_loop = false;
  /// What a loop runs over: its elementwise nodes' shape, and its reductions' operands'.
  Shape shape{};
  /// In the order of the graph. Nodes between these and stored values are computed on the way.
  std::vector<Id> nodes{};
};

struct Schedule {
  std::vector<Stage> stages;
  /// For each node, the stage that lists it, or -1.
  std::vector<int> stage_of;
  /// For each listed node, whether anything outside its stage needs it in memory.
  std::vector<bool> stored;
};

/// A layout op that a loop can read through, by strides.
bool is_view(Op op);
bool runs_in_a_loop(Op op);

/// Decides which values are kept in memory, and groups their nodes into as few passes as it can.
Schedule schedule(const Graph& graph, bool fuse);

}  // namespace lockstep::backend::cpu
