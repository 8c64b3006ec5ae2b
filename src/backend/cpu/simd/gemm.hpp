#pragma once

#include <cstdint>

namespace lockstep::backend::cpu::simd {

/// A row-major matrix, with `stride` floats from one stored row to the next.
struct Matrix {
  const float* data;
  std::int64_t stride;
  bool transposed = false;

  /// What is left of it from a row and a column on.
  [[nodiscard]] Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + (transposed ? column * stride + row : row * stride + column), stride,
            transposed};
  }
};

/// out[m, n] = a[m, k] b[k, n], plus what `out` held if `accumulate`.
struct Gemm {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  Matrix a;
  Matrix b;
  float* out;
  std::int64_t out_stride;
  bool accumulate = false;
};

/// The floats that `multiply` packs its operands into.
constexpr std::int64_t gemm_workspace = 64 << 10;

/// Runs on the calling thread. An element's bits do not depend on its row or column.
void multiply(const Gemm& product, float* workspace);

}  // namespace lockstep::backend::cpu::simd
