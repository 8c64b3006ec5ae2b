#pragma once

#include <mutex>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/memory_plan.hpp"

namespace lockstep::backend::cpu {

/// A graph as a list of kernels and a plan of their memory.
class CpuProgram : public Program {
 public:
  CpuProgram(Graph graph, const Options& options);

  [[nodiscard]] std::size_t arena_size() const { return plan_.arena_size; }
  [[nodiscard]] std::size_t kernel_count() const { return kernels_.size(); }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }

  /// `variables` are updated in place.
  std::vector<Array> run(std::span<const Array> inputs, std::span<Array* const> variables,
                         std::byte* arena);

 private:
  void bind(std::span<const Array> inputs, std::span<Array* const> variables, std::byte* arena);

  Graph graph_;
  /// 1 where the whole graph is too small to be worth waking another thread for.
  int threads_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  MemoryPlan plan_;
  std::vector<Id> parameters_;
  /// Guards `addresses_` and the kernels' own handles: strategies share programs.
  std::mutex running_;
  std::vector<std::byte*> addresses_;
};

}  // namespace lockstep::backend::cpu
