// Dense convolutions as matrix products, in which a row is the patch under one output pixel. Those
// of a 1x1 kernel are the images themselves. Others are copied, a chunk that fits the L2 caches at
// a time, so all of them run against the product's own peak.
#include <cstring>
#include <ranges>

#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/gemm/f32_gemm.hpp"
#include "backend/cpu/gemm/matmul.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/simd.hpp"

namespace lockstep::backend::cpu {
namespace {

/// Both for each thread. With fewer rows, a product spends its time on packing the kernel.
constexpr std::int64_t chunk_floats = 48 << 10;
constexpr std::int64_t least_chunk = 384;

std::int64_t chunk_for(std::int64_t pixels, std::int64_t patch, int threads) {
  const std::int64_t most = threads * std::max(least_chunk, chunk_floats / patch);
  return ceil_div(pixels, std::max<std::int64_t>(pixels / most, 1));
}

GemmSize size_of_product(Op op, std::int64_t rows, std::int64_t patch, std::int64_t filters) {
  if (op == Op::conv) return {rows, filters, patch};
  if (op == Op::conv_input_grad) return {rows, patch, filters};
  return {patch, filters, rows};
}

class PatchConv : public Kernel {
 public:
  PatchConv(const Conv& conv, int threads)
      : Kernel(conv.graph, conv.id),
        op_(conv.op),
        window_(conv.window),
        input_{conv.input[1], conv.input[2]},
        output_{conv.output[1], conv.output[2]},
        input_floats_(conv.input.elements()),
        channels_(conv.kernel[2]),
        filters_(conv.kernel[3]),
        patch_(conv.kernel.elements() / filters_),
        pixels_(conv.output_pixels()),
        chunk_(chunk_for(pixels_, patch_, conv.chunk_threads(threads))),
        parts_(parts_for(chunk_, chunk_ * patch_, threads)),
        product_(size_of_product(op_, chunk_, patch_, filters_), threads, conv.may_cut_sums()) {
    scratch_size = product_.scratch_size() + chunk_ * patch_ * sizeof(float);
  }

  void run(const Memory& memory) override {
    auto* const patches = reinterpret_cast<float*>(memory.scratch + product_.scratch_size());
    const float* const left = memory.floats(reads[0]);
    const float* const right = memory.floats(reads[1]);
    float* const result = memory.floats(writes[0]);
    if (op_ == Op::conv_input_grad) {
      for_each_part(parts_, input_floats_, [&](int, std::int64_t begin, std::int64_t end) {
        std::fill(result + begin, result + end, 0.F);
      });
    }
    for (std::int64_t first = 0; first < pixels_; first += chunk_) {
      const std::int64_t rows = std::min(chunk_, pixels_ - first);
      const std::int64_t at = first * filters_;
      if (op_ == Op::conv_input_grad) {
        product_.run({rows, patch_, filters_, Matrix{left + at, filters_},
                      Matrix{right, filters_, true}, patches, patch_},
                     memory.scratch);
        scatter(patches, first, rows, result);
        continue;
      }
      gather(left, first, rows, patches);
      product_.run(op_ == Op::conv
                       ? Gemm{rows, filters_, patch_, Matrix{patches, patch_},
                              Matrix{right, filters_}, result + at, filters_}
                       : Gemm{patch_, filters_, rows, Matrix{patches, patch_, true},
                              Matrix{right + at, filters_}, result, filters_, first > 0},
                   memory.scratch);
    }
  }

 private:
  /// Calls `visit(in_patches, in_images, taps)` for each run of neighbouring taps that lie inside
  /// the image, with offsets in floats, and `skip(in_patches, floats)` for those outside.
  template <class Visit, class Skip>
  void for_each_run(std::int64_t first, std::int64_t begin, std::int64_t end, const Visit& visit,
                    const Skip& skip) const {
    const std::int64_t run = window_.dilation.width == 1 ? window_.size.width : 1;
    std::int64_t line = (first + begin) / output_.width;
    std::int64_t column = (first + begin) % output_.width;
    for (std::int64_t at = begin * patch_; at < end * patch_; ++line, column = 0) {
      const std::int64_t image_top = line / output_.height * input_.height;
      const std::int64_t top = line % output_.height * window_.stride.height - window_.padding.top;
      for (; column < output_.width && at < end * patch_; ++column) {
        const std::int64_t left = column * window_.stride.width - window_.padding.left;
        for (std::int64_t i = 0; i < window_.size.height; ++i) {
          const std::int64_t y = top + i * window_.dilation.height;
          for (std::int64_t j = 0; j < window_.size.width; j += run, at += run * channels_) {
            const std::int64_t x = left + j * window_.dilation.width;
            const std::int64_t from = std::max<std::int64_t>(x, 0);
            const std::int64_t taps =
                y < 0 || y >= input_.height ? 0 : std::min(x + run, input_.width) - from;
            if (taps < run) skip(at, run * channels_);
            if (taps <= 0) continue;
            visit(at + (from - x) * channels_, ((image_top + y) * input_.width + from) * channels_,
                  taps);
          }
        }
      }
    }
  }

  void gather(const float* images, std::int64_t first, std::int64_t rows, float* patches) const {
    for_each_part(parts_, rows, [&](int, std::int64_t begin, std::int64_t end) {
      for_each_run(
          first, begin, end,
          [&](std::int64_t to, std::int64_t from, std::int64_t taps) {
            std::memcpy(patches + to, images + from, taps * channels_ * sizeof(float));
          },
          [&](std::int64_t to, std::int64_t floats) { std::fill_n(patches + to, floats, 0.F); });
    });
  }

  /// Patches overlap, so each thread takes some rows of the images, and the patches that reach
  /// them.
  void scatter(const float* patches, std::int64_t first, std::int64_t rows, float* images) const {
    const std::int64_t span = (window_.size.height - 1) * window_.dilation.height + 1;
    // Rows are counted through all images.
    const auto rows_under = [&](std::int64_t patch) {
      const std::int64_t line = (first + patch) / output_.width;
      const std::int64_t image = line / output_.height * input_.height;
      const std::int64_t top = line % output_.height * window_.stride.height - window_.padding.top;
      return std::pair(image + std::max<std::int64_t>(top, 0),
                       image + std::min(top + span, input_.height));
    };
    const std::int64_t lowest = rows_under(0).first;
    const std::int64_t count = rows_under(rows - 1).second - lowest;
    const std::int64_t row_floats = input_.width * channels_;
    const int parts = static_cast<int>(std::min<std::int64_t>(parts_, count));
    for_each_part(parts, count, [&](int, std::int64_t begin, std::int64_t end) {
      const auto all = std::views::iota(std::int64_t{0}, rows);
      const auto leading = [&](const auto& holds) {
        return static_cast<std::int64_t>(std::ranges::partition_point(all, holds) - all.begin());
      };
      for_each_run(
          first, leading([&](std::int64_t i) { return rows_under(i).second <= lowest + begin; }),
          leading([&](std::int64_t i) { return rows_under(i).first < lowest + end; }),
          [&](std::int64_t from, std::int64_t to, std::int64_t taps) {
            if (to < (lowest + begin) * row_floats || to >= (lowest + end) * row_floats) return;
            simd::add_to(images + to, patches + from, taps * channels_);
          },
          [](std::int64_t, std::int64_t) {});
    });
  }

  Op op_;
  graph::Window window_;
  Extent input_;
  Extent output_;
  std::int64_t input_floats_;
  std::int64_t channels_;
  std::int64_t filters_;
  /// The floats in a patch.
  std::int64_t patch_;
  std::int64_t pixels_;
  std::int64_t chunk_;
  int parts_;
  F32Gemm product_;
};

}  // namespace

std::unique_ptr<Kernel> make_patch_conv(const Conv& conv, int threads) {
  return std::make_unique<PatchConv>(conv, threads);
}

std::unique_ptr<Kernel> make_pointwise_conv(const Conv& conv, int threads) {
  const Matmul matmul{
      1, size_of_product(conv.op, conv.output_pixels(), conv.kernel[2], conv.kernel[3]),
      conv.op == Op::conv_kernel_grad, conv.op == Op::conv_input_grad, conv.may_cut_sums()};
  return make_matmul(conv.graph, conv.id, matmul, threads);
}

}  // namespace lockstep::backend::cpu
