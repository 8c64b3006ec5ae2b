#pragma once

#include "conformance/reference.hpp"
#include "lockstep/window.hpp"

namespace lockstep::conformance {

/// The reference's geometry of a window that slides over NHWC images.
class Sliding {
 public:
  Sliding(const Shape& images, Extent size, Extent stride, Padding padding, Extent dilation = 1);

  [[nodiscard]] Shape output(std::int64_t channels) const;

  /// Calls `visit(output pixel, input pixel, tap)`, all row-major, for each tap of each window that
  /// lies inside the image.
  void for_each_tap(
      const std::function<void(std::int64_t, std::int64_t, std::int64_t)>& visit) const;

 private:
  struct Axis {
    Axis(std::int64_t input, std::int64_t taps, std::int64_t stride, std::int64_t dilation,
         std::int64_t before, std::int64_t after);

    /// Where a tap of a window falls, or -1 in the padding.
    [[nodiscard]] std::int64_t source(std::int64_t window, std::int64_t tap) const;

    std::int64_t input;
    std::int64_t taps;
    std::int64_t stride;
    std::int64_t dilation;
    std::int64_t before;
    std::int64_t output;
  };

  std::int64_t batch_;
  Axis rows_;
  Axis columns_;
};

}  // namespace lockstep::conformance
