// 3x3 convolutions of stride 1, and both their gradients, by Winograd's algorithm: tiles are
// transformed, multiplied as one matrix product for each position in a tile, and transformed back.
// Tiles go through in chunks that fit the last-level cache, so it runs against the product's peak.
// Tiles of 2x2 outputs need 2.25 times fewer multiplications, and those of 4x4 four times fewer.
#include <array>

#include "backend/cpu/conv/conv.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/gemm.hpp"
#include "backend/cpu/simd/winograd.hpp"

namespace lockstep::backend::cpu {
namespace {

using simd::Transform;

constexpr int most_positions = 36;
constexpr std::int64_t chunk_bytes = 3 << 19;
/// Fewer rows than this, and a product spends its time on reading the kernel.
constexpr std::int64_t least_chunk = 256;

/// Images, as tiles of `size` pixels square whose corners lie `border` pixels before each step.
struct Tiled {
  Shape shape;
  int size;
  Extent border;
};

/// A matrix for each position in a tile, one after another in scratch memory.
struct Stack {
  std::int64_t start = 0;
  std::int64_t step = 0;

  [[nodiscard]] float* at(const Memory& memory, std::int64_t position) const {
    return reinterpret_cast<float*>(memory.scratch) + start + position * step;
  }
};

class WinogradConv : public Kernel {
 public:
  WinogradConv(const Conv& conv, int threads, int tile)
      : Kernel(conv.graph, conv.id),
        op_(conv.op),
        m_(tile),
        positions_((m_ + 2) * (m_ + 2)),
        threads_(threads) {
    const Padding& padding = conv.window.padding;
    // The input's gradient is a convolution of the output's, with the kernel turned around.
    const bool turned = op_ == Op::conv_input_grad;
    from_ = {
        turned ? conv.output : conv.input, m_ + 2,
        turned ? Extent{2 - padding.top, 2 - padding.left} : Extent{padding.top, padding.left}};
    to_ = {turned ? conv.input : conv.output, m_, 0};
    in_ = from_.shape[3];
    out_ = to_.shape[3];
    grid_ = {ceil_div(to_.shape[1], m_), ceil_div(to_.shape[2], m_)};
    tiles_ = to_.shape[0] * grid_.height * grid_.width;
    const std::int64_t fitting = std::max(
        least_chunk, conv.chunk_threads(threads) * chunk_bytes / (positions_ * (in_ + out_) * 4));
    chunk_ = ceil_div(tiles_, ceil_div(tiles_, fitting));

    kernels_ = reserve(positions_, in_ * out_);
    inputs_ = reserve(positions_, chunk_ * in_);
    products_ = reserve(positions_, chunk_ * out_);
    zeros_ = reserve(1, std::max(in_, out_));
    discarded_ = reserve(threads_, out_);
    workspaces_ = reserve(threads_, simd::gemm_workspace);
  }

  void run(const Memory& memory) override {
    std::fill_n(zeros_.at(memory, 0), zeros_.step, 0.F);
    const bool makes_kernel = op_ == Op::conv_kernel_grad;
    if (!makes_kernel) map_kernel(memory, memory.floats(reads[1]));
    for (std::int64_t first = 0; first < tiles_; first += chunk_) {
      const std::int64_t count = std::min(chunk_, tiles_ - first);
      for_each_part(threads_, count, [&](int, std::int64_t begin, std::int64_t end) {
        read_tiles(memory, reads[0], from_, Transform::input, inputs_, first, begin, end);
        if (!makes_kernel) return;
        read_tiles(memory, reads[1], to_, Transform::output_adjoint, products_, first, begin, end);
      });
      multiply(memory, count, first > 0);
      if (makes_kernel) continue;
      for_each_part(threads_, count, [&](int part, std::int64_t begin, std::int64_t end) {
        write_tiles(memory, discarded_.at(memory, part), first, begin, end);
      });
    }
    if (makes_kernel) map_kernel(memory, memory.floats(writes[0]));
  }

 private:
  /// Each matrix takes an odd number of cache lines, or all would fight over the same cache sets.
  Stack reserve(std::int64_t count, std::int64_t floats) {
    const Stack stack{static_cast<std::int64_t>(scratch_size / 4), (ceil_div(floats, 16) | 1) * 16};
    scratch_size += count * stack.step * 4;
    return stack;
  }

  /// The address of each pixel of a tile, or `outside` for one that is not in the image.
  void locate(float* images, const Tiled& tiled, std::int64_t tile, float* outside,
              float** pixels) const {
    const auto& dims = tiled.shape.dims();
    const std::int64_t image = tile / (grid_.height * grid_.width);
    const std::int64_t top = tile / grid_.width % grid_.height * m_ - tiled.border.height;
    const std::int64_t left = tile % grid_.width * m_ - tiled.border.width;
    for (std::int64_t y = top; y < top + tiled.size; ++y) {
      for (std::int64_t x = left; x < left + tiled.size; ++x) {
        const bool inside = y >= 0 && y < dims[1] && x >= 0 && x < dims[2];
        *pixels++ = inside ? images + ((image * dims[1] + y) * dims[2] + x) * dims[3] : outside;
      }
    }
  }

  void read_tiles(const Memory& memory, Id value, const Tiled& tiled, Transform transform,
                  const Stack& stack, std::int64_t first, std::int64_t begin,
                  std::int64_t end) const {
    const simd::TileMap map = simd::find_tile_map(m_, transform);
    const std::int64_t channels = tiled.shape[3];
    std::array<float*, most_positions> pixels{};
    std::array<float*, most_positions> rows{};
    for (std::int64_t row = begin; row < end; ++row) {
      locate(memory.floats(value), tiled, first + row, zeros_.at(memory, 0), pixels.data());
      for (int i = 0; i < positions_; ++i) rows[i] = stack.at(memory, i) + row * channels;
      map(pixels.data(), rows.data(), channels);
    }
  }

  void write_tiles(const Memory& memory, float* discarded, std::int64_t first, std::int64_t begin,
                   std::int64_t end) const {
    const simd::TileMap map = simd::find_tile_map(m_, Transform::output);
    std::array<float*, most_positions> pixels{};
    std::array<float*, most_positions> rows{};
    for (std::int64_t row = begin; row < end; ++row) {
      locate(memory.floats(writes[0]), to_, first + row, discarded, pixels.data());
      for (int i = 0; i < positions_; ++i) rows[i] = products_.at(memory, i) + row * out_;
      map(rows.data(), pixels.data(), out_);
    }
  }

  [[nodiscard]] simd::Gemm product_at(const Memory& memory, std::int64_t position,
                                      std::int64_t rows, bool again) const {
    const float* inputs = inputs_.at(memory, position);
    float* kernel = kernels_.at(memory, position);
    float* products = products_.at(memory, position);
    if (op_ == Op::conv_kernel_grad) {
      return {in_, out_, rows, {inputs, in_, true}, {products, out_}, kernel, out_, again};
    }
    const bool turned = op_ == Op::conv_input_grad;
    return {rows, out_, in_, {inputs, in_}, {kernel, turned ? in_ : out_, turned}, products, out_};
  }

  /// Threads share the rows of all positions' products, so a product may be cut among several.
  void multiply(const Memory& memory, std::int64_t tiles, bool again) const {
    constexpr std::int64_t unit = 12;
    const std::int64_t units = ceil_div(product_at(memory, 0, tiles, again).m, unit);
    for_each_part(
        threads_, positions_ * units, [&](int part, std::int64_t begin, std::int64_t end) {
          for (std::int64_t position = begin / units; position * units < end; ++position) {
            simd::Gemm share = product_at(memory, position, tiles, again);
            const std::int64_t first = std::max<std::int64_t>(begin - position * units, 0) * unit;
            share.m = std::min((end - position * units) * unit, share.m) - first;
            share.a = share.a.from(first, 0);
            share.out += first * share.out_stride;
            if (share.m > 0) simd::multiply(share, workspaces_.at(memory, part));
          }
        });
  }

  /// From the 3x3 kernel to its transform; for the kernel's gradient, the other way.
  void map_kernel(const Memory& memory, float* plain) const {
    const std::int64_t size = in_ * out_;
    for_each_part(threads_, ceil_div(size, 16), [&](int, std::int64_t begin, std::int64_t end) {
      std::array<float*, 9> taps{};
      std::array<float*, most_positions> rows{};
      for (int i = 0; i < 9; ++i) {
        taps[i] = plain + (op_ == Op::conv_input_grad ? 8 - i : i) * size + begin * 16;
      }
      for (int i = 0; i < positions_; ++i) rows[i] = kernels_.at(memory, i) + begin * 16;
      const std::int64_t count = std::min(end * 16, size) - begin * 16;
      if (op_ == Op::conv_kernel_grad) {
        simd::find_tile_map(m_, Transform::kernel_adjoint)(rows.data(), taps.data(), count);
      } else {
        simd::find_tile_map(m_, Transform::kernel)(taps.data(), rows.data(), count);
      }
    });
  }

  Op op_;
  int m_;
  int positions_;
  int threads_;
  /// The images that are read in overlapping tiles, and those cut into tiles of m x m.
  Tiled from_{{}, 0, 0};
  Tiled to_{{}, 0, 0};
  std::int64_t in_;
  std::int64_t out_;
  Extent grid_ = 0;
  std::int64_t tiles_;
  std::int64_t chunk_;
  Stack kernels_;
  Stack inputs_;
  Stack products_;
  Stack zeros_;
  Stack discarded_;
  Stack workspaces_;
};

}  // namespace

std::unique_ptr<Kernel> make_winograd_conv(const Conv& conv, int threads, int tile) {
  return std::make_unique<WinogradConv>(conv, threads, tile);
}

}  // namespace lockstep::backend::cpu
