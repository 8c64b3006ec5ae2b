// Chooses how a convolution is computed.
#include "backend/cpu/conv/conv.hpp"

#include <array>

#include "backend/cpu/simd/depthwise.hpp"
#include "backend/cpu/simd/simd.hpp"

namespace lockstep::backend::cpu {
namespace {

bool suits_winograd(const Conv& conv) {
  // Below these, the transforms cost more than the products save.
  constexpr std::int64_t least_channels = 32;
  constexpr std::int64_t least_pixels = 512;
  // In exact mode an image's bits must not depend on how many others there are.
  constexpr std::int64_t usual_batch = 32;
  const bool by_image = conv.graph.is_exact() && conv.op != Op::conv_kernel_grad;
  const std::int64_t pixels = (by_image ? conv.for_images(usual_batch) : conv).output_pixels();
  const graph::Window& window = conv.window;
  return window.size == 3 && window.stride == 1 && window.dilation == 1 &&
         std::min(conv.kernel[2], conv.kernel[3]) >= least_channels &&
         std::min(conv.output[1], conv.output[2]) >= 3 && pixels >= least_pixels;
}

bool suits_strips(const Conv& conv) {
  const Shape& kernel = conv.kernel;
  const std::int64_t stride = conv.window.stride.width;
  const bool has_kernel = kernel[1] == 3 || kernel[1] == 5
                              ? stride <= simd::StripLimits::most_stride
                              : kernel[1] == 7 && stride == 1;
  return kernel[2] == 1 && kernel[3] == conv.window.groups && kernel[3] >= simd::widest &&
         conv.window.dilation == 1 && kernel[0] <= simd::StripLimits::most_taps && has_kernel;
}

/// oneDNN 2.6 gives wrong gradients in bf16 for some unusual shapes: the input's with 19 filters of
/// 1x1, and the kernel's on an image that is narrower than the window.
bool suits_onednn_in_bf16(const Conv& conv) {
  const auto& [size, stride, dilation, padding, groups] = conv.window;
  return conv.kernel[2] % 8 == 0 && conv.kernel[3] % 8 == 0 &&
         conv.input[1] > (size.height - 1) * dilation.height &&
         conv.input[2] > (size.width - 1) * dilation.width;
}

/// The values that have the shapes of the forward op's input, kernel and output.
std::array<Id, 3> roles_in(const Node& node, Id id) {
  const Id first = node.operands[0];
  const Id second = node.operands[1];
  switch (static_cast<graph::ConvOp>(node.op)) {
    case graph::ConvOp::conv: return {first, second, id};
    case graph::ConvOp::conv_input_grad: return {id, second, first};
    case graph::ConvOp::conv_kernel_grad: return {first, id, second};
  }
  unreachable();
}

}  // namespace

Conv::Conv(const Graph& graph, Id id)
    : graph(graph),
      id(id),
      op(graph[id].op),
      dtype(graph[graph[id].operands[0]].type.dtype),
      window(graph[id].get<graph::Window>()) {
  const auto [x, w, y] = roles_in(graph[id], id);
  input = graph[x].type.shape;
  kernel = graph[w].type.shape;
  output = graph[y].type.shape;
}

Conv Conv::for_images(std::int64_t count) const {
  Conv band = *this;
  band.input = input.with(0, count);
  band.output = output.with(0, count);
  return band;
}

ConvMethod method_for(const Conv& conv) {
  if (conv.window.groups > 1)
    return suits_strips(conv) ? ConvMethod::depthwise : ConvMethod::onednn;
  if (conv.prefers_onednn && suits_onednn_in_bf16(conv)) return ConvMethod::onednn;
  if (conv.dtype == bf16) return ConvMethod::implicit_gemm;
  if (suits_winograd(conv)) return ConvMethod::winograd;
  const bool is_pointwise = conv.window.size == 1 && conv.window.stride == 1;
  return is_pointwise ? ConvMethod::pointwise : ConvMethod::patches;
}

std::unique_ptr<Kernel> make_conv(const Conv& conv, int threads, bool is_trained) {
  switch (method_for(conv)) {
    case ConvMethod::pointwise: return make_pointwise_conv(conv, threads);
    case ConvMethod::patches: return make_patch_conv(conv, threads);
    case ConvMethod::implicit_gemm: return make_implicit_gemm_conv(conv, threads);
    case ConvMethod::depthwise: return make_depthwise_conv(conv, threads);
    // Tiles of 4x4 round about ten times as much as a direct sum, and those of 2x2 no more than it.
    // That is harmless except in a training step's forward pass, where it would flip ReLUs.
    case ConvMethod::winograd:
      return make_winograd_conv(conv, threads, conv.op == Op::conv && is_trained ? 2 : 4);
    case ConvMethod::onednn: return make_onednn_conv(conv, conv.chunk_threads(threads));
  }
  unreachable();
}

}  // namespace lockstep::backend::cpu
