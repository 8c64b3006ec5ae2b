#pragma once

#include "backend/cpu/gemm/partition.hpp"
#include "backend/cpu/simd/gemm.hpp"

namespace lockstep::backend::cpu {

using simd::Gemm;
using simd::Matrix;

/// Matrix products in f32 of up to one size, each cut into a block for every thread.
class F32Gemm {
 public:
  F32Gemm(std::int64_t m, std::int64_t n, std::int64_t k, int threads)
      : partition_({m, n, k}, threads, true) {}

  [[nodiscard]] std::size_t scratch_size() const;
  void run(const Gemm& gemm, std::byte* scratch) const;

 private:
  Partition partition_;
};

}  // namespace lockstep::backend::cpu
