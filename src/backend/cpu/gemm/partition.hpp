#pragma once

#include <cstddef>
#include <cstdint>

namespace lockstep::backend::cpu {

struct Range {
  std::int64_t first;
  std::int64_t count;

  [[nodiscard]] std::int64_t end() const { return first + count; }
  bool operator==(const Range&) const = default;
};

/// The size of the fewest equal blocks of at most `most`, in whole units.
std::int64_t block_size(std::int64_t count, std::int64_t most, std::int64_t unit);

struct GemmSize {
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
};

/// Where a GEMM's operands lie.
struct GemmMemory {
  const std::byte* a;
  const std::byte* b;
  std::byte* out;
  std::byte* scratch;
  /// If set, B lies here in its packed form.
  std::byte* packed = nullptr;
  /// Whether the product is added to what `out` holds.
  bool accumulates = false;
};

/// One thread's share of a GEMM.
struct Block {
  Range rows;
  Range columns;
  Range depth;
  /// Its place along k. All but the first sum into a partial result of their own.
  int layer;
};

/// The multiply-adds that take as long as moving one element does.
constexpr std::int64_t sums_per_move = 8;

/// Cuts a GEMM into a block for each thread, so that the least is moved.
class Partition {
 public:
  Partition(GemmSize size, int threads, bool may_cut_depth);

  [[nodiscard]] int parts() const { return m_parts_ * n_parts_ * k_parts_; }
  /// The parts that a GEMM of at most the planned size keeps busy.
  [[nodiscard]] int parts(GemmSize size) const;
  /// Rows are cut at multiples of `row_unit`, and columns at whole vectors. It may be empty.
  [[nodiscard]] Block block(GemmSize size, std::int64_t row_unit, int part) const;

  /// The memory for the partial results, and where a layer's own begins. Its rows are dense.
  [[nodiscard]] std::size_t partials_size() const;
  [[nodiscard]] float* partial(std::byte* partials, int layer) const;
  /// Adds them to the first layer's result.
  void add_partials(GemmSize size, std::byte* partials, float* out, std::int64_t out_stride) const;

 private:
  [[nodiscard]] int layers(GemmSize size) const;

  int m_parts_ = 1;
  int n_parts_ = 1;
  int k_parts_ = 1;
  std::int64_t result_floats_;
};

}  // namespace lockstep::backend::cpu
