#pragma once

#include <cstdint>

#include "lockstep/shape.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// The border around an image: `valid`, `same`, pixels on all sides, or on each.
struct Padding {
  constexpr Padding(std::int64_t all) : Padding(all, all, all, all) {}
  constexpr Padding(std::int64_t top, std::int64_t bottom, std::int64_t left, std::int64_t right)
      : top(top), bottom(bottom), left(left), right(right) {}
  std::int64_t top;
  std::int64_t bottom;
  std::int64_t left;
  std::int64_t right;
  bool operator==(const Padding&) const = default;
};

/// No border.
inline constexpr Padding valid = 0;
/// What makes the output ceil(input / stride) wide. As in Keras, an odd pixel goes at the end.
inline constexpr Padding same = INT64_MIN;

/// For the op `conv2d`.
struct ConvOptions {
  Extent stride = 1;
  Padding padding = valid;
  Extent dilation = 1;
  /// Channels are cut into this many groups, each with filters of its own.
  std::int64_t groups = 1;
};

/// For the op `conv2d_transpose`.
struct ConvTransposeOptions {
  Extent stride = 1;
  /// What is cut off the result. With `same`, the result is `stride` times as large as the input.
  Padding padding = valid;
  Extent dilation = 1;
  /// Further rows and columns at the end, fewer than the stride. It cannot go with `same`.
  Extent output_padding = 0;
};

/// How `resize` finds a value between pixels. `bicubic` is Keys's cubic with a = -1/2.
enum class Interpolation : std::uint8_t { nearest, bilinear, bicubic };

/// For the op `resize`.
struct ResizeOptions {
  /// `nearest` takes any dtype, and the others `f32`.
  Interpolation interpolation = Interpolation::bilinear;
  /// In shrinking, widen the filter in proportion, so that every pixel counts.
  bool antialias = false;
};

/// For the ops `max_pool2d` and `average_pool2d`.
struct PoolOptions {
  /// 0 is the window's own size.
  Extent stride = 0;
  Padding padding = valid;
};

}  // namespace lockstep

#pragma GCC visibility pop
