#pragma once

#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/loop/loop.hpp"

namespace lockstep::backend::cpu {

/// A scheduled graph, which makes the kernels of its stages.
class Stages {
 public:
  Stages(const Graph& graph, const Options& options);

  [[nodiscard]] int size() const { return static_cast<int>(loops_.size()); }
  const Stage& operator[](int stage) const { return schedule_.stages[stage]; }
  /// That of its first node.
  [[nodiscard]] Op op(int stage) const { return graph[(*this)[stage].nodes[0]].op; }
  /// Empty for a stage that is no loop.
  [[nodiscard]] const Loop& loop(int stage) const { return loops_[stage]; }
  /// Whether a convolution or a matrix product is left to oneDNN for the sake of AMX.
  [[nodiscard]] bool needs_onednn(Id product) const;
  /// For a stage of that family.
  [[nodiscard]] Conv conv(int stage) const;

  [[nodiscard]] std::unique_ptr<Kernel> kernel(int stage, int threads) const;
  /// For the first `images` of `all_images` alone.
  [[nodiscard]] std::unique_ptr<Kernel> band_kernel(int stage, std::int64_t images,
                                                    std::int64_t all_images, int threads) const;

  const Graph& graph;

 private:
  Schedule schedule_;
  std::vector<Loop> loops_;
  bool trains_convs_;
  Bf16Products bf16_products_;
};

}  // namespace lockstep::backend::cpu
