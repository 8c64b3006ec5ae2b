#pragma once

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/memory_plan.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/profile.hpp"

namespace lockstep::backend::cpu {

/// A graph as a list of kernels and a plan of their memory. Several strategies may run it at once.
class CpuProgram : public Program {
 public:
  /// A variable's value for each replica of this process.
  struct Copies {
    Copies(int replicas, const Array& value);
    Array& operator[](int replica) { return values[replica]; }

    std::vector<Array> values;
    /// Changes with the value. No two values in a process have the same.
    std::uint64_t version;
  };

  /// What a run works in. Its vectors only spare the next run their allocation.
  struct Frame {
    /// `arena_size` bytes for each replica of this process.
    std::byte* arena = nullptr;
    /// By replica, and then by node.
    std::vector<std::vector<std::byte*>> addresses;
    std::vector<std::byte*> exchanged;
    /// Whose packed weights the arena holds: the version of a program, then those of its weights.
    std::vector<std::uint64_t> packed;
  };

  CpuProgram(Graph graph, const Options& options);

  [[nodiscard]] std::int64_t bytes_per_device() const override;
  /// For one replica.
  [[nodiscard]] std::size_t arena_size() const { return plan_.arena.size + packed_size_; }
  [[nodiscard]] std::size_t kernel_count() const { return kernels_.size(); }
  [[nodiscard]] const MemoryPlan& plan() const { return plan_; }

  /// Runs this process's replicas side by side, from one collective to the next. `variables` are
  /// updated in place, and `profile` may be null.
  std::vector<Array> run(std::span<const Array> inputs, std::span<Copies* const> variables,
                         Frame& frame, Transport& transport, Profile* profile) const;

 private:
  void make_kernels(const Options& options);
  void place_packed_weights();
  void pack_weights(std::span<Copies* const> variables, Frame& frame) const;
  [[nodiscard]] Memory memory_for(std::size_t kernel, int replica, const Frame& frame) const;
  void bind(int replica, std::span<const Array> inputs, std::span<Copies* const> variables,
            Frame& frame) const;
  void run_kernels(Frame& frame, Transport& transport, Profile* profile) const;
  void exchange(Id id, Frame& frame, Transport& transport) const;

  Graph graph_;
  /// The replicas that run at once, and the threads of each. Both are 1 where the whole graph is
  /// too small to be worth waking another thread for.
  Teams teams_;
  Kernels kernels_;
  /// By kernel, a row for each of its stages.
  std::vector<std::vector<ProfileRow>> descriptions_;
  /// The kernels after which replicas exchange a value, and at the end the number of kernels.
  std::vector<std::size_t> barriers_;
  MemoryPlan plan_;
  /// Weights that the program never writes are packed once for all its runs, behind the rest of the
  /// arena. These are their variables, and by kernel where they lie, if they do.
  std::vector<int> packed_variables_;
  std::vector<std::optional<std::size_t>> packed_at_;
  std::size_t packed_size_ = 0;
  std::uint64_t version_;
  /// Their nodes and their numbers, which spares each run a walk through the graph.
  std::vector<std::pair<Id, int>> parameters_;
  std::vector<std::pair<Id, std::byte*>> constants_;
};

}  // namespace lockstep::backend::cpu
