#pragma once

#include <mutex>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/memory_plan.hpp"
#include "backend/cpu/profile.hpp"

namespace lockstep::backend::cpu {

/// A graph as a list of kernels and a plan of their memory.
class CpuProgram : public Program {
 public:
  /// A variable's value for each replica of this process.
  using Copies = std::vector<Array>;

  CpuProgram(Graph graph, const Options& options);

  [[nodiscard]] std::int64_t bytes_per_device() const override;
  /// For one replica.
  [[nodiscard]] std::size_t arena_size() const { return plan_.arena.size; }
  [[nodiscard]] std::size_t kernel_count() const { return kernels_.size(); }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }

  /// Runs this process's replicas in turn, from one collective to the next. `variables` are updated
  /// in place, and `arena` has `arena_size` bytes for each replica. `profile` may be null.
  std::vector<Array> run(std::span<const Array> inputs, std::span<Copies* const> variables,
                         std::byte* arena, Transport& transport, Profile* profile);

 private:
  void make_kernels(const Options& options);
  void bind(int replica, std::span<const Array> inputs, std::span<Copies* const> variables,
            std::byte* arena);
  void run_kernels(std::byte* arena, Transport& transport, Profile* profile);
  void exchange(Id id, Transport& transport);

  Graph graph_;
  /// 1 where the whole graph is too small to be worth waking another thread for.
  int threads_;
  Kernels kernels_;
  /// By kernel, a row for each of its stages.
  std::vector<std::vector<ProfileRow>> descriptions_;
  /// The kernels after which replicas exchange a value, and at the end the number of kernels.
  std::vector<std::size_t> meetings_;
  MemoryPlan plan_;
  std::vector<Id> parameters_;
  /// Guards the addresses and the kernels' own handles: strategies share programs.
  std::mutex running_;
  /// By replica of this process, and then by node.
  std::vector<std::vector<std::byte*>> addresses_;
  std::vector<std::byte*> exchanged_;
};

}  // namespace lockstep::backend::cpu
