#pragma once

#include <vector>

#include "backend/cpu/conv/conv.hpp"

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
};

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
