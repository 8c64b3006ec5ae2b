#pragma once

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// A convolution or one of its gradients, with all three shapes, whichever of them is its result.
struct Conv {
  Conv(const Graph& graph, Id id);

  /// The same op on another number of images.
  [[nodiscard]] Conv for_images(std::int64_t count) const;
  [[nodiscard]] std::int64_t output_pixels() const { return output.elements() / output[3]; }
  /// Whether threads may share the terms of a sum, which makes its bits depend on their number.
  [[nodiscard]] bool may_cut_sums() const {
    return op == Op::conv_kernel_grad && !graph.is_exact();
  }
  /// The number of threads that a kernel may size its chunks of pixels for.
  [[nodiscard]] int chunk_threads(int threads) const {
    return op == Op::conv_kernel_grad && graph.is_exact() ? 1 : threads;
  }

  const Graph& graph;
  Id id;
  Op op;
  /// That of the images which it reads.
  DType dtype;
  graph::Window window;
  Shape input;
  Shape kernel;
  Shape output;
  /// Leaves a dense convolution to oneDNN, if its shapes are usual ones.
  bool prefers_onednn = false;
};

enum class ConvMethod : std::uint8_t {
  /// A 1x1 kernel of stride 1: one matrix product.
  pointwise,
  /// Any other dense kernel: its patches are copied into a matrix.
  patches,
  winograd,
  /// Any dense kernel in bf16.
  implicit_gemm,
  depthwise,
  /// Groups, depthwise geometries that have no kernel of ours, and bf16 on AMX.
  onednn
};

ConvMethod method_for(const Conv& conv);

/// `is_trained` says whether the program takes gradients of convolutions.
std::unique_ptr<Kernel> make_conv(const Conv& conv, int threads, bool is_trained);

std::unique_ptr<Kernel> make_pointwise_conv(const Conv& conv, int threads);
std::unique_ptr<Kernel> make_patch_conv(const Conv& conv, int threads);
/// With `tile` x `tile` outputs to a tile, which is 2 or 4.
std::unique_ptr<Kernel> make_winograd_conv(const Conv& conv, int threads, int tile);
std::unique_ptr<Kernel> make_implicit_gemm_conv(const Conv& conv, int threads);
std::unique_ptr<Kernel> make_depthwise_conv(const Conv& conv, int threads);
std::unique_ptr<Kernel> make_onednn_conv(const Conv& conv, int threads);

}  // namespace lockstep::backend::cpu
