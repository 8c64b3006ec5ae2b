#pragma once

#include <cstdint>

namespace lockstep::backend::cpu::simd {

/// The linear maps of Winograd's F(m x m, 3 x 3) (Lavin and Gray 2015, arXiv:1509.09308), between
/// square tiles. With a = m + 2: y = output(input(x) * kernel(g)), element by element on a x a.
enum class Transform : std::uint8_t {
  input,           ///< a x a to a x a
  kernel,          ///< 3 x 3 to a x a
  output,          ///< a x a to m x m
  output_adjoint,  ///< m x m to a x a
  kernel_adjoint   ///< a x a to 3 x 3
};

/// Maps one tile. Each of its elements, in row-major order, points to a run of `channels` floats.
using TileMap = void (*)(const float* const* from, float* const* to, std::int64_t channels);

/// `m` is 2 or 4.
TileMap find_tile_map(int m, Transform transform);

}  // namespace lockstep::backend::cpu::simd
