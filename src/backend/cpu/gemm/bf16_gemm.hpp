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
  std::int64_t first = 0;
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
  /// As they are stored. If they are transposed, they must be one line.
  RowLayout rows;
  bool transposed = false;
};

/// out[m, n] = a[m, k] b[k, n], where k is all runs of a row of `a`.
class Bf16Gemm {
 public:
  /// Rows of the result that sum over the same rows of B. All other terms count as zero.
  struct Region {
    std::int64_t m;
    PatchLayout a;
    /// The row of B at which each run begins, counted through B's runs. It must begin a pair.
    std::vector<std::int64_t> meets;
    RowLayout out;
  };

  struct Layouts {
    std::int64_t n;
    std::vector<Region> regions;
    RightLayout b;
    /// B is packed in runs of rows, each of which begins a pair. These say where they are stored.
    std::vector<std::int64_t> b_runs;
    std::int64_t b_run_length;
    DType out_dtype;

    /// An estimate, in multiply-adds.
    [[nodiscard]] std::int64_t cost() const;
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
  void multiply_block(const Bf16* a, simd::Panels b, std::size_t region, Range rows, Range columns,
                      std::byte* out) const;

  Layouts layouts_;
  /// By region.
  std::vector<std::vector<simd::Run>> runs_;
  Partition partition_;
  std::int64_t panel_stride_;
  std::int64_t block_columns_;
};

/// out[m, n] = a[k, m]^T b[k, n] in f32, where m is all runs of a row of `a`. This is a weight's
/// gradient, in which k counts the pixels of a batch.
class TransposedBf16Gemm {
 public:
  /// The next rows of the result, and the `k` terms that they sum.
  struct Region {
    std::int64_t k;
    PatchLayout a;
    RightLayout b;
  };

  struct Layouts {
    std::int64_t n;
    std::vector<Region> regions;

    /// An estimate, in multiply-adds.
    [[nodiscard]] std::int64_t cost() const;
  };

  TransposedBf16Gemm(Layouts layouts, int threads, bool may_cut_depth);

  [[nodiscard]] std::size_t scratch_size() const;
  void run(const GemmMemory& memory) const;

 private:
  [[nodiscard]] std::size_t workspace_size() const;
  void multiply_share(const Region& region, const GemmMemory& memory, const Block& share) const;
  void multiply_block(const Region& region, const GemmMemory& memory, const Block& block) const;

  Layouts layouts_;
  /// With the largest `k` of any region.
  GemmSize size_;
  Partition partition_;
  std::int64_t panel_stride_;
};

}  // namespace lockstep::backend::cpu
