// Dense convolutions in bf16, and both their gradients. The GEMM reads each patch where it lies.
// Taps that meet the padding are left out, which spares 18% of a 3x3 window's work on 7x7 pixels.
// Where that would cut the GEMM too fine, the images are copied into a border of zeros instead.
#include <cstring>

#include "backend/cpu/conv/phases.hpp"
#include "backend/cpu/gemm/bf16_gemm.hpp"
#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

using Count = std::int64_t;

/// Calls `visit(y, x)` with the first tap of each run in a patch.
template <class Visit>
void for_each_run(const Stretch& down, const Stretch& across, bool joins_taps, const Visit& visit) {
  for (const Phase::Tap& y : down.own_taps()) {
    for (const Phase::Tap& x : across.own_taps()) {
      visit(y, x);
      if (joins_taps) break;
    }
  }
}

/// Where some pixels lie in the target's images.
RowLayout in_target(const Sliding& sliding, const Stretch& down, const Stretch& across) {
  const Count channels = sliding.target[3];
  const Count line = sliding.target[2] * channels;
  const Count step = std::ssize(sliding.across) * channels;
  const Count line_step = std::ssize(sliding.down) * line;
  const Count phase_corner = down.phase.first * line + across.phase.first * channels;
  return {step,
          std::max<Count>(across.pixels.count, 1),
          line_step,
          std::max<Count>(down.pixels.count, 1),
          sliding.target[1] * line,
          phase_corner + down.pixels.first * line_step + across.pixels.first * step};
}

/// The source's images, as they are or with the border that the window needs.
class Images {
 public:
  Images(const Sliding& sliding, bool is_padded, int threads)
      : shape_(sliding.source),
        down_(is_padded ? span_of(sliding.down, shape_[1]) : Range{0, shape_[1]}),
        across_(is_padded ? span_of(sliding.across, shape_[2]) : Range{0, shape_[2]}),
        parts_(parts_for(shape_[0] * down_.count, shape_.elements(), threads)) {}

  /// 0 where there is no border, and the images serve as they are.
  [[nodiscard]] std::size_t size() const {
    if (down_.count == shape_[1] && across_.count == shape_[2]) return 0;
    return aligned(shape_[0] * down_.count * line() * sizeof(Bf16));
  }

  /// That of the copy, in multiply-adds.
  [[nodiscard]] Count cost() const {
    return static_cast<Count>(size() / sizeof(Bf16)) * sums_per_move;
  }

  /// The patches under some pixels. With `joins_taps`, a row of the window is one run.
  [[nodiscard]] PatchLayout patches(const Stretch& down, const Stretch& across,
                                    bool joins_taps) const {
    const Count channels = shape_[3];
    const Count step = across.phase.stride * channels;
    const Count line_step = down.phase.stride * line();
    PatchLayout layout{{step, std::max<Count>(across.pixels.count, 1), line_step,
                        std::max<Count>(down.pixels.count, 1), down_.count * line()},
                       {},
                       joins_taps ? across.taps.count * channels : channels};
    const Count corner = down.pixels.first * line_step + across.pixels.first * step;
    for_each_run(down, across, joins_taps, [&](const Phase::Tap& y, const Phase::Tap& x) {
      layout.runs.push_back(corner + (y.source - down_.first) * line() +
                            (x.source - across_.first) * channels);
    });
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

/// Going backwards, neighbouring pixels meet taps that are not neighbours in the kernel.
bool can_join_taps(const Conv& conv) {
  return conv.op != Op::conv_input_grad && conv.window.dilation.width == 1;
}

/// One way to compute an op.
template <class Gemm>
struct Plan {
  Images images;
  typename Gemm::Layouts layouts;

  [[nodiscard]] Count cost() const { return images.cost() + layouts.cost(); }
};

/// For the forward pass, or the input's gradient. All phases share one packed kernel.
Plan<Bf16Gemm> plan_images(const Conv& conv, bool is_padded, int threads) {
  const Sliding sliding(conv);
  const Shape& kernel = conv.kernel;
  const Count channels = sliding.source[3];
  const bool joins_taps = can_join_taps(conv);
  const Count taps_in_run = joins_taps ? kernel[1] : 1;
  const Node& node = conv.graph[conv.id];
  Plan<Bf16Gemm> plan{{sliding, is_padded, threads},
                      {sliding.target[3],
                       {},
                       {conv.graph[node.operands[1]].type.dtype, {kernel[3]}, conv.op != Op::conv},
                       {},
                       taps_in_run * channels,
                       node.type.dtype}};
  for (Count tap = 0; tap < kernel[0] * kernel[1]; tap += taps_in_run) {
    plan.layouts.b_runs.push_back(tap * kernel[2] * kernel[3]);
  }
  const auto stretches = [&](const std::vector<Phase>& phases, Count size) {
    std::vector<Stretch> all;
    for (const Phase& phase : phases) {
      if (!is_padded) {
        std::ranges::copy(cut_by_pixels(phase, size), std::back_inserter(all));
      } else if (phase.count > 0) {
        all.push_back(whole(phase));
      }
    }
    return all;
  };
  for (const Stretch& down : stretches(sliding.down, sliding.source[1])) {
    for (const Stretch& across : stretches(sliding.across, sliding.source[2])) {
      Bf16Gemm::Region region{sliding.target[0] * down.pixels.count * across.pixels.count,
                              plan.images.patches(down, across, joins_taps),
                              {},
                              in_target(sliding, down, across)};
      for_each_run(down, across, joins_taps, [&](const Phase::Tap& y, const Phase::Tap& x) {
        region.meets.push_back((y.index * kernel[1] + x.index) * channels);
      });
      plan.layouts.regions.push_back(std::move(region));
    }
  }
  return plan;
}

/// Without a border each tap has pixels of its own, for which the output's gradient is packed anew.
Plan<TransposedBf16Gemm> plan_kernel_grad(const Conv& conv, bool is_padded, int threads) {
  const Sliding sliding(conv);
  Plan<TransposedBf16Gemm> plan{{sliding, is_padded, threads}, {conv.kernel[3], {}}};
  const auto stretches = [&](const Phase& phase, Count size) {
    return is_padded ? std::vector{whole(phase)} : cut_by_taps(phase, size);
  };
  const DType dtype = conv.graph[conv.graph[conv.id].operands[1]].type.dtype;
  for (const Stretch& down : stretches(sliding.down[0], sliding.source[1])) {
    for (const Stretch& across : stretches(sliding.across[0], sliding.source[2])) {
      plan.layouts.regions.push_back({sliding.target[0] * down.pixels.count * across.pixels.count,
                                      plan.images.patches(down, across, can_join_taps(conv)),
                                      {dtype, in_target(sliding, down, across)}});
    }
  }
  return plan;
}

/// The choice does not depend on the threads, since it orders the sums of a kernel's gradient.
template <class Gemm>
Plan<Gemm> cheaper(Plan<Gemm> (*plan)(const Conv&, bool, int), const Conv& conv, int threads) {
  Plan<Gemm> padded = plan(conv, true, threads);
  Plan<Gemm> cut = plan(conv, false, threads);
  return std::move(cut.cost() < padded.cost() ? cut : padded);
}

class ImplicitGemmConv : public Kernel {
 public:
  ImplicitGemmConv(const Conv& conv, const Plan<Bf16Gemm>& plan, int threads)
      : Kernel(conv.graph, conv.id), images_(plan.images), gemm_(plan.layouts, threads) {
    weights = {reads[1]};
    packed_size = gemm_.packed_size();
    scratch_size = images_.size() + gemm_.scratch_size();
  }

  void pack(const Memory& memory, int threads) const override {
    gemm_.pack(memory.values[reads[1]], memory.packed, threads);
  }

  void run(const Memory& memory) override {
    gemm_.run({images_.pad(memory.values[reads[0]], memory.scratch), memory.values[reads[1]],
               memory.values[writes[0]], memory.scratch + images_.size(), memory.packed});
  }

 private:
  Images images_;
  Bf16Gemm gemm_;
};

class ImplicitGemmKernelGrad : public Kernel {
 public:
  ImplicitGemmKernelGrad(const Conv& conv, const Plan<TransposedBf16Gemm>& plan, int threads)
      : Kernel(conv.graph, conv.id),
        images_(plan.images),
        gemm_(plan.layouts, threads, conv.may_cut_sums()) {
    scratch_size = images_.size() + gemm_.scratch_size();
    can_accumulate = true;
  }

  void run(const Memory& memory) override {
    gemm_.run({images_.pad(memory.values[reads[0]], memory.scratch), memory.values[reads[1]],
               memory.values[writes[0]], memory.scratch + images_.size(), nullptr,
               memory.accumulates});
  }

 private:
  Images images_;
  TransposedBf16Gemm gemm_;
};

}  // namespace

std::unique_ptr<Kernel> make_implicit_gemm_conv(const Conv& conv, int threads) {
  if (conv.op == Op::conv_kernel_grad) {
    return std::make_unique<ImplicitGemmKernelGrad>(conv, cheaper(plan_kernel_grad, conv, threads),
                                                    threads);
  }
  // With an odd number of channels a pair spans two taps. Other pairs would give other bits, and an
  // image's must not depend on its batch.
  const bool needs_border = can_join_taps(conv) && conv.kernel[2] % 2 == 1;
  return std::make_unique<ImplicitGemmConv>(
      conv, needs_border ? plan_images(conv, true, threads) : cheaper(plan_images, conv, threads),
      threads);
}

}  // namespace lockstep::backend::cpu
