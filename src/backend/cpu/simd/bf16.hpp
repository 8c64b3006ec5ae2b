#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

// Conversions to and from bf16, and the pieces of a bf16 GEMM that sums in f32.
namespace lockstep::backend::cpu::simd {

/// The upper half of a float.
using Bf16 = std::uint16_t;

void widen(float* out, const Bf16* values, std::size_t count);
/// Rounds to the nearest, ties to even. NaN stays NaN. A denormal may become 0.
void narrow(Bf16* out, const float* values, std::size_t count);

/// Two neighbours along the summed axis, the first in the lower half. The processor's dot products
/// take these.
using Pair = std::uint32_t;

inline Pair pair_at(const Bf16* first) {
  Pair pair = 0;
  std::memcpy(&pair, first, sizeof pair);
  return pair;
}

/// A packed matrix is cut into panels of this many columns. A panel holds one line of pairs for
/// every two rows, and zeros fill an odd last row's pairs. Columns past the edge hold anything.
constexpr std::int64_t panel_columns = 16;

struct Panels {
  Pair* data;
  /// Pairs from one panel to the next.
  std::int64_t stride;
};

/// Packs the rows that begin at `from + offsets[i]`. Floats are rounded on the way.
void pack_rows(const Bf16* from, std::span<const std::int64_t> offsets, std::int64_t columns,
               Panels to);
void pack_rows(const float* from, std::span<const std::int64_t> offsets, std::int64_t columns,
               Panels to);

/// Packs a matrix that is stored transposed, with `stride` elements from one column to the next.
void pack_columns(const Bf16* from, std::int64_t stride, std::int64_t rows, std::int64_t columns,
                  Panels to);
void pack_columns(const float* from, std::int64_t stride, std::int64_t rows, std::int64_t columns,
                  Panels to);

enum class Output : std::uint8_t { store_bf16, store_f32, add_f32 };

/// Neighbouring elements of a row of A, and the packed rows of B that they meet.
struct Run {
  /// Elements from the row's beginning.
  std::int64_t in_a;
  /// Pairs from a panel's beginning.
  std::int64_t in_b;
};

/// A few rows of A times a packed block of B.
struct GemmStrip {
  static constexpr int most_rows = 8;

  int rows;
  /// Where each row begins. Those past `rows` must be readable too.
  std::array<const Bf16*, most_rows> a;
  /// They have one length. If that is odd, a run's last pair in B must end in a zero.
  std::span<const Run> runs;
  std::int64_t run_length;
  /// If set, A is transposed and packed: these are its rows' first pairs, side by side in a panel.
  /// It then has one run, and `a` and `runs` are not read.
  const Pair* packed_a;
  Panels b;
  std::int64_t columns;
  std::array<std::byte*, most_rows> out;
  Output output;
};

/// An element's bits do not depend on its row or column.
void multiply(const GemmStrip& strip);

/// The same functions with AVX512-BF16's instructions, which those above call where they may.
namespace avx512_bf16 {
void narrow(Bf16* out, const float* values, std::size_t count);
void multiply(const GemmStrip& strip);
}  // namespace avx512_bf16

/// `multiply` on any processor: each pair is widened to two floats.
void multiply_widened(const GemmStrip& strip);

}  // namespace lockstep::backend::cpu::simd
