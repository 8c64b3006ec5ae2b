#pragma once

#include <span>
#include <vector>

#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/gemm/partition.hpp"

namespace lockstep::backend::cpu {

/// Along one axis: the pixels of a result that the same taps make. A convolution has one phase. Its
/// input's gradient is a convolution of the output's gradient, in which each remainder of the
/// stride meets other taps, so pixel i belongs to phase `i % stride`.
struct Phase {
  struct Tap {
    int index;
    /// The source's pixel that it meets for the phase's first pixel. That may lie in the padding.
    std::int64_t source;
  };

  /// The phase's pixels, and the step in the source from one to the next.
  std::int64_t count;
  std::int64_t stride;
  /// In the order of the pixels that they meet.
  std::vector<Tap> taps;
  /// Its first pixel in the result.
  std::int64_t first = 0;
};

/// Along one axis: some of a phase's pixels, and the taps that are summed for each of them.
struct Stretch {
  const Phase& phase;
  Range pixels;
  Range taps;

  [[nodiscard]] std::span<const Phase::Tap> own_taps() const {
    return std::span(phase.taps).subspan(taps.first, taps.count);
  }
};

Stretch whole(const Phase& phase);
/// Cuts a phase wherever a tap enters or leaves an image of `size` pixels.
std::vector<Stretch> cut_by_pixels(const Phase& phase, std::int64_t size);
/// Each tap alone, with the pixels for which it lies in an image of `size` pixels.
std::vector<Stretch> cut_by_taps(const Phase& phase, std::int64_t size);

/// A convolution or either gradient, as a window that slides over some images.
struct Sliding {
  explicit Sliding(const Conv& conv);

  /// The images that the window slides over, and those that have a pixel for each place of it.
  Shape source;
  Shape target;
  std::vector<Phase> down;
  std::vector<Phase> across;
};

}  // namespace lockstep::backend::cpu
