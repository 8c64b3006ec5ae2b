// Dense convolutions in bf16, and both their gradients. The GEMM reads each patch where it lies, so
// the only copy is of the images into a border of zeros, where the window reaches past them.
#include <cstring>

#include "backend/cpu/conv/phases.hpp"
#include "backend/cpu/gemm/bf16_gemm.hpp"
#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

using Count = std::int64_t;

/// The source's images, with the border that the window needs.
class PaddedImages {
 public:
  PaddedImages(const Sliding& sliding, int threads)
      : shape_(sliding.source),
        down_(span_of(sliding.down, shape_[1])),
        across_(span_of(sliding.across, shape_[2])),
        parts_(parts_for(shape_[0] * down_.count, shape_.elements(), threads)) {}

  /// 0 where there is no border, and the images serve as they are.
  [[nodiscard]] std::size_t size() const {
    if (down_.count == shape_[1] && across_.count == shape_[2]) return 0;
    return aligned(shape_[0] * down_.count * line() * sizeof(Bf16));
  }

  /// The patches under one phase's pixels. With `joins_taps`, a row of the window is one run.
  [[nodiscard]] PatchLayout patches(const Phase& down, const Phase& across, bool joins_taps) const {
    const Count channels = shape_[3];
    PatchLayout layout{{across.stride * channels, across.count, down.stride * line(), down.count,
                        down_.count * line()},
                       {},
                       joins_taps ? std::ssize(across.taps) * channels : channels};
    for (const Phase::Tap& y : down.taps) {
      for (const Phase::Tap& x : across.taps) {
        layout.runs.push_back((y.source - down_.first) * line() +
                              (x.source - across_.first) * channels);
        if (joins_taps) break;
      }
    }
    return layout;
  }

  const std::byte* pad(const std::byte* images, std::byte* copy) const {
    if (size() == 0) return images;
    const Count pixel = shape_[3] * static_cast<Count>(sizeof(Bf16));
    const Count before = -across_.first * pixel;
    const Count inside = shape_[2] * pixel;
    const Count all = across_.count * pixel;
    for_each_part(parts_, shape_[0] * down_.count, [&](int, Count begin, Count end) {
      for (Count row = begin; row < end; ++row) {
        std::byte* const to = copy + row * all;
        const Count y = row % down_.count + down_.first;
        if (y < 0 || y >= shape_[1]) {
          std::memset(to, 0, all);
          continue;
        }
        std::memset(to, 0, before);
        std::memcpy(to + before, images + (row / down_.count * shape_[1] + y) * inside, inside);
        std::memset(to + before + inside, 0, all - before - inside);
      }
    });
    return copy;
  }

 private:
  /// The image and all that the phases reach of its surroundings.
  static Range span_of(const std::vector<Phase>& phases, Count size) {
    Count first = 0;
    Count end = size;
    for (const Phase& phase : phases) {
      if (phase.taps.empty() || phase.count == 0) continue;
      first = std::min(first, phase.taps.front().source);
      end = std::max(end, phase.taps.back().source + (phase.count - 1) * phase.stride + 1);
    }
    return {first, end - first};
  }

  [[nodiscard]] Count line() const { return across_.count * shape_[3]; }

  Shape shape_;
  Range down_;
  Range across_;
  int parts_;
};

/// The forward pass, or the input's gradient: a GEMM for each phase.
class ImplicitGemmConv : public Kernel {
 public:
  ImplicitGemmConv(const Conv& conv, const Sliding& sliding, int threads)
      : Kernel(conv.graph, conv.id), images_(sliding, threads) {
    weights = {reads[1]};
    const DType dtype = conv.graph[conv.id].type.dtype;
    const Count channels = sliding.target[3];
    const Count line = sliding.target[2] * channels;
    const bool is_forward = conv.op == Op::conv;
    // Going backwards, neighbouring pixels meet taps that are not neighbours in the kernel.
    const bool joins_taps = is_forward && conv.window.dilation.width == 1;
    for (Count y = 0; y < std::ssize(sliding.down); ++y) {
      for (Count x = 0; x < std::ssize(sliding.across); ++x) {
        const Phase& down = sliding.down[y];
        const Phase& across = sliding.across[x];
        if (down.count == 0 || across.count == 0) continue;
        const RowLayout out{std::ssize(sliding.across) * channels, across.count,
                            std::ssize(sliding.down) * line, down.count, sliding.target[1] * line};
        const Bf16Gemm gemm({sliding.target[0] * down.count * across.count, channels,
                             images_.patches(down, across, joins_taps),
                             weights_for(conv, down, across, joins_taps), out, dtype},
                            threads);
        phases_.push_back({gemm, (y * line + x * channels) * element_size(dtype), packed_size});
        packed_size += gemm.packed_size();
        scratch_size = std::max(scratch_size, images_.size() + gemm.scratch_size());
      }
    }
  }

  void pack(const Memory& memory, int threads) const override {
    for (const auto& phase : phases_) {
      phase.gemm.pack(memory.values[reads[1]], memory.packed + phase.packed, threads);
    }
  }

  void run(const Memory& memory) override {
    const std::byte* const images = images_.pad(memory.values[reads[0]], memory.scratch);
    for (const auto& phase : phases_) {
      phase.gemm.run({images, memory.values[reads[1]], memory.values[writes[0]] + phase.first_pixel,
                      memory.scratch + images_.size(),
                      memory.packed != nullptr ? memory.packed + phase.packed : nullptr});
    }
  }

 private:
  struct PhaseGemm {
    Bf16Gemm gemm;
    /// Offsets in bytes, into the result and into the packed weights.
    std::size_t first_pixel;
    std::size_t packed;
  };

  static RightLayout weights_for(const Conv& conv, const Phase& down, const Phase& across,
                                 bool joins_taps) {
    const Shape& kernel = conv.kernel;
    RightLayout layout{conv.graph[conv.graph[conv.id].operands[1]].type.dtype, kernel[3],
                       conv.op != Op::conv, std::vector<Count>()};
    for (const Phase::Tap& y : down.taps) {
      for (const Phase::Tap& x : across.taps) {
        layout.runs.push_back((y.index * kernel[1] + x.index) * kernel[2] * kernel[3]);
        if (joins_taps) break;
      }
    }
    return layout;
  }

  PaddedImages images_;
  std::vector<PhaseGemm> phases_;
};

class ImplicitGemmKernelGrad : public Kernel {
 public:
  ImplicitGemmKernelGrad(const Conv& conv, const Sliding& sliding, int threads)
      : Kernel(conv.graph, conv.id),
        images_(sliding, threads),
        gemm_({conv.kernel[3],
               conv.output_pixels(),
               images_.patches(sliding.down[0], sliding.across[0], conv.window.dilation.width == 1),
               {conv.graph[reads[1]].type.dtype, conv.kernel[3]}},
              threads, conv.may_cut_sums()) {
    scratch_size = images_.size() + gemm_.scratch_size();
    can_accumulate = true;
  }

  void run(const Memory& memory) override {
    gemm_.run({images_.pad(memory.values[reads[0]], memory.scratch), memory.values[reads[1]],
               memory.values[writes[0]], memory.scratch + images_.size(), nullptr,
               memory.accumulates});
  }

 private:
  PaddedImages images_;
  TransposedBf16Gemm gemm_;
};

}  // namespace

std::unique_ptr<Kernel> make_implicit_gemm_conv(const Conv& conv, int threads) {
  if (conv.op == Op::conv_kernel_grad) {
    return std::make_unique<ImplicitGemmKernelGrad>(conv, Sliding(conv), threads);
  }
  return std::make_unique<ImplicitGemmConv>(conv, Sliding(conv), threads);
}

}  // namespace lockstep::backend::cpu
