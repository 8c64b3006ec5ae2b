#pragma once

#include <array>
#include <optional>
#include <vector>

#include "backend/cpu/schedule.hpp"
#include "backend/cpu/simd/simd.hpp"

// A fused loop is a short program that runs on one tile after another. A tile is small enough that
// every value in between stays in the L1 cache, and large enough that calling a vector function
// for each op costs little. That gives fusion's single pass over memory with no compiler at run
// time.
namespace lockstep::backend::cpu {

/// One value of the loop, for the current tile.
using Slot = int;

/// Where element (i, j, ...) of the loop lies in a value: at offset + i * strides[0] + ...
struct Layout {
  std::int64_t offset = 0;
  std::vector<std::int64_t> strides{};
  bool operator==(const Layout&) const = default;
};

struct Loop {
  struct Load {
    Slot slot;
    /// -1 for an iota, whose elements are the offsets themselves.
    Id value;
    DType dtype;
    Layout layout;
  };
  struct Instruction {
    simd::Map map;
    Slot result;
    /// An op with fewer operands repeats its first.
    std::array<Slot, 3> operands;
    int immediate;
    /// Set for an op on floats that `simd::find_pair` may join with another.
    std::optional<Op> op{};
  };
  struct Store {
    Slot slot;
    Id value;
    DType dtype;
  };
  struct Accumulator {
    Slot slot;
    simd::Total total;
    DType dtype;
    /// Of the totals; the stride of a reduced axis is 0.
    Layout layout;
    std::int64_t count;
  };
  struct Reduction {
    Id value;
    int accumulator;
    /// For a deviation, the accumulator of the squares; else -1.
    int squares;
    /// Whether it is one band's share, which is added to doubles: the sums, then any squares.
    bool is_partial = false;
  };

  std::vector<std::int64_t> dims;
  int slots = 0;
  std::vector<Load> loads;
  std::vector<Instruction> instructions;
  std::vector<Store> stores;
  std::vector<Accumulator> accumulators;
  std::vector<Reduction> reductions;
  /// Whether each total must take its terms in an order that only the reduced axes decide.
  bool is_exact = false;
};

/// Translates one stage of a schedule.
Loop build_loop(const Graph& graph, const Schedule& schedule, int stage);

/// Merges the axes that every layout walks as one, and leaves at least two.
Loop with_axes_merged(Loop loop);

/// The same loop over the first `images` of its first axis.
Loop for_band(Loop loop, std::int64_t images);

/// The sum of squared distances from the mean. Doubles have 29 bits more than the data, which this
/// cancellation may use up.
inline double deviation(double sum, double squares, std::int64_t terms) {
  return std::max(squares - sum * sum / static_cast<double>(terms), 0.0);
}

std::unique_ptr<Kernel> make_loop_kernel(Loop loop, int threads);

}  // namespace lockstep::backend::cpu
