#pragma once

#include "backend/cpu/gemm/partition.hpp"
#include "backend/cpu/simd/gemm.hpp"

namespace lockstep::backend::cpu {

using simd::Gemm;
using simd::Matrix;

/// Matrix products in f32 of up to one size, each cut into a block for every thread.
class F32Gemm {
 public:
  /// Unless it `may_cut_depth`, an element's bits depend on neither the threads, m nor n.
  F32Gemm(GemmSize size, int threads, bool may_cut_depth)
      : partition_(size, threads, may_cut_depth) {}

  [[nodiscard]] std::size_t scratch_size() const;
  void run(const Gemm& gemm, std::byte* scratch) const;

 private:
  Partition partition_;
};

}  // namespace lockstep::backend::cpu
