#pragma once

#include "backend/cpu/kernel.hpp"

// All that the engine uses of oneDNN, whose 2.x and 3.x interfaces both work.
namespace lockstep::backend::cpu {

/// A row-major matrix, with `stride` floats from one stored row to the next.
struct Matrix {
  const float* data;
  std::int64_t stride;
  bool transposed = false;
};

/// out[m, n] = a[m, k] b[k, n], plus what `out` held if `accumulate`. Inside a parallel region it
/// runs on the calling thread alone.
void gemm(std::int64_t m, std::int64_t n, std::int64_t k, Matrix a, Matrix b, float* out,
          std::int64_t out_stride, bool accumulate = false);

/// A convolution op's three shapes, whichever of them is its result.
struct ConvShapes {
  Shape input;
  Shape kernel;
  Shape output;
};

ConvShapes conv_shapes(const Graph& graph, Id id);

/// Any convolution or gradient of one, by oneDNN's direct algorithm.
std::unique_ptr<Kernel> make_direct_conv(const Graph& graph, Id id);

}  // namespace lockstep::backend::cpu
