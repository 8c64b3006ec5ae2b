#pragma once

#include <vector>

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// Where everything that a program writes lies. Values that are never alive together share memory.
struct MemoryPlan {
  struct InArena {
    Id value;
    std::size_t offset;
  };

  std::size_t arena_size = 0;
  std::vector<InArena> in_arena;
  /// For each kernel, the offset of its scratch memory in the arena.
  std::vector<std::size_t> scratch;
  /// Updates that their kernel writes straight into the variable.
  std::vector<Graph::Update> in_place;
  /// Updates that are copied at the end, since the old value is read after the new one is made.
  std::vector<Graph::Update> copied;
};

/// No update of the graph may lie in a parameter's memory.
MemoryPlan plan_memory(const Graph& graph, const std::vector<std::unique_ptr<Kernel>>& kernels);

}  // namespace lockstep::backend::cpu
