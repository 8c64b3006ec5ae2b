#pragma once

#include "data/image/codecs.hpp"

// From pixels as they are stored to 8-bit levels.
namespace lockstep::image {

/// As `u8`, with any alpha channel still in its place, and of no further use.
Array to_levels(const Decoded& decoded, const Decoding& decoding);

/// What stored pixels hold that the usual decoding may lose.
struct PixelFacts {
  explicit PixelFacts(const Decoded& decoded);

  /// Upright.
  Extent size;
  bool is_grey;
  /// Whether they have more than 8 bits, and then as in Decoded.
  bool is_deep;
  double greatest;
  /// Of the finite values of the colours, as stored, but for a thousandth at each end, where a
  /// sensor's dead and hot pixels are.
  double low = 0;
  double high = 0;
  /// For an image of one colour, whose picture is in its alpha channel: what that shows on.
  Alpha needed_ground = Alpha::drop;
};

}  // namespace lockstep::image
