#pragma once

#include <functional>
#include <vector>

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// Where some kernels' results and scratch memory lie in one block. Those that are never alive
/// together share memory.
struct Arrangement {
  struct Place {
    Id value;
    std::size_t offset;
  };

  std::size_t size = 0;
  std::vector<Place> values;
  /// For each kernel, the offset of its scratch memory.
  std::vector<std::size_t> scratch;
};

/// `size_of` gives 0 for a value that lies elsewhere. `results` stay alive to the end.
Arrangement arrange(const Kernels& kernels, const std::function<std::size_t(Id)>& size_of,
                    const std::vector<Id>& results);

/// Where everything that a program writes lies.
struct MemoryPlan {
  Arrangement arena;
  /// Updates that their kernel writes straight into the variable.
  std::vector<Graph::Update> in_place;
  /// Updates that are copied at the end, since the old value is read after the new one is made.
  std::vector<Graph::Update> copied;
};

/// No update of the graph may lie in a parameter's memory.
MemoryPlan plan_memory(const Graph& graph, const Kernels& kernels);

}  // namespace lockstep::backend::cpu
