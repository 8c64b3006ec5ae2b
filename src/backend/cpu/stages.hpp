#pragma once

#include "backend/cpu/loop/loop.hpp"

namespace lockstep::backend::cpu {

/// A scheduled graph, which makes the kernels of its stages.
class Stages {
 public:
  Stages(const Graph& graph, bool fuse);

  [[nodiscard]] int size() const { return static_cast<int>(loops_.size()); }
  const Stage& operator[](int stage) const { return schedule_.stages[stage]; }
  /// That of its first node.
  [[nodiscard]] Op op(int stage) const { return graph[(*this)[stage].nodes[0]].op; }
  /// Empty for a stage that is no loop.
  [[nodiscard]] const Loop& loop(int stage) const { return loops_[stage]; }

  [[nodiscard]] std::unique_ptr<Kernel> kernel(int stage, int threads) const;
  /// For the first `images` alone, on one thread.
  [[nodiscard]] std::unique_ptr<Kernel> band_kernel(int stage, std::int64_t images) const;

  const Graph& graph;

 private:
  Schedule schedule_;
  std::vector<Loop> loops_;
  bool trains_convs_;
};

}  // namespace lockstep::backend::cpu
