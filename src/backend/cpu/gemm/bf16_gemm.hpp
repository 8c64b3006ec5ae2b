#pragma once

#include <limits>
#include <vector>

#include "backend/cpu/gemm/partition.hpp"
#include "backend/cpu/simd/bf16.hpp"
#include "lockstep/dtype.hpp"

// GEMMs that multiply bf16 and sum in f32. Their operands are views, in which a row may be the
// patch under a convolution's window, so that no patch is ever copied (an implicit GEMM).
namespace lockstep::backend::cpu {

using simd::Bf16;

/// Where a matrix's rows begin, in elements. They are `step` apart within a line of `width` rows,
/// and `height` lines make an image. A plain matrix is one endless line.
struct RowLayout {
  std::int64_t step;
  std::int64_t width = std::numeric_limits<std::int64_t>::max();
  std::int64_t line_step = 0;
  std::int64_t height = 1;
  std::int64_t image_step = 0;
};

/// The left operand as it is stored. Each row is made of runs of neighbouring elements.
struct PatchLayout {
  RowLayout rows;
  /// Where each run begins, from the row's beginning.
  std::vector<std::int64_t> runs;
  std::int64_t run_length;
};

/// The right operand, which is packed before use. If it is `f32`, it is rounded then.
struct RightLayout {
  DType dtype;
  /// Elements from one stored row to the next.
  std::int64_t stride;
  bool transposed = false;
  /// Where the rows that meet each of the left operand's runs begin.
  std::vector<std::int64_t> runs = {0};
};

/// out[m, n] = a[m, k] b[k, n], where k is all runs of a row of `a`.
class Bf16Gemm {
 public:
  struct Layouts {
    std::int64_t m;
    std::int64_t n;
    PatchLayout a;
    RightLayout b;
    RowLayout out;
    DType out_dtype;
  };

  Bf16Gemm(Layouts layouts, int threads);

  /// Packs all of B, for any number of runs. A run without that packs it block by block.
  [[nodiscard]] std::size_t packed_size() const;
  void pack(const std::byte* b, std::byte* packed, int threads) const;

  [[nodiscard]] std::size_t scratch_size() const;
  /// It does not accumulate.
  void run(const GemmMemory& memory) const;

 private:
  [[nodiscard]] simd::Panels panels_at(std::byte* packed, std::int64_t column) const;
  void pack_block(const std::byte* b, Range columns, simd::Panels to) const;
  void multiply_block(const Bf16* a, simd::Panels b, Range rows, Range columns,
                      std::byte* out) const;

  Layouts layouts_;
  Partition partition_;
  std::int64_t panel_stride_;
  std::int64_t block_columns_;
};

/// out[m, n] = a[k, m]^T b[k, n] in f32, where m is all runs of a row of `a`. This is a weight's
/// gradient, in which k counts the pixels of a batch.
class TransposedBf16Gemm {
 public:
  struct Layouts {
    std::int64_t n;
    std::int64_t k;
    PatchLayout a;
    RightLayout b;
  };

  TransposedBf16Gemm(Layouts layouts, int threads, bool may_cut_depth);

  [[nodiscard]] std::size_t scratch_size() const;
  void run(const GemmMemory& memory) const;

 private:
  [[nodiscard]] std::int64_t m() const;
  [[nodiscard]] std::size_t workspace_size() const;
  void multiply_block(const Bf16* a, const std::byte* b, const Block& block, float* out,
                      std::byte* workspace) const;

  Layouts layouts_;
  Partition partition_;
  std::int64_t panel_stride_;
};

}  // namespace lockstep::backend::cpu
