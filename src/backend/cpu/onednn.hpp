#pragma once

#include "backend/cpu/product.hpp"

namespace lockstep::backend::cpu {

/// out[m, n] = a[m, k] b[k, n], plus what `out` held if `accumulate`. It is oneDNN's, for work
/// outside a program: it takes its own memory, and outside a parallel region its own threads.
void gemm(std::int64_t m, std::int64_t n, std::int64_t k, Matrix a, Matrix b, float* out,
          std::int64_t out_stride, bool accumulate = false);

}  // namespace lockstep::backend::cpu
