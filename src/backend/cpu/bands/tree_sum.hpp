#pragma once

#include <bit>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/simd.hpp"
#include "backend/cpu/transport.hpp"

namespace lockstep::backend::cpu {

/// Adds up arrays of floats in one order on any number of threads: the sum of the first half of the
/// terms, plus that of the second, and each half likewise. Teams take whole branches of that tree.
class TreeSum {
 public:
  /// `size` is the bytes in a term, in whole cache lines.
  TreeSum(std::int64_t terms, std::size_t size, int teams)
      : terms_(terms), size_(size), teams_(teams) {
    // Teams that cannot take a branch each get several.
    const auto count = static_cast<std::uint64_t>(teams);
    const std::uint64_t wanted = std::has_single_bit(count) ? count : 2 * std::bit_ceil(count);
    branches_ = static_cast<int>(std::min(wanted, std::bit_floor<std::uint64_t>(terms)));
    depth_ = static_cast<int>(std::bit_width<std::uint64_t>(ceil_div(terms, branches_) - 1));
  }

  [[nodiscard]] std::size_t scratch_size() const { return (branches_ + teams_ * depth_) * size_; }

  /// Sums each branch. `write(seat, term, into)` makes a term; see `for_each_chunk` for the seat.
  template <class Write>
  void run_branches(std::byte* scratch, const Write& write) const {
    for_each_chunk(teams_, branches_, [&](int seat, std::int64_t branch) {
      std::int64_t begin = 0;
      std::int64_t end = terms_;
      for (int bit = branches_ / 2; bit > 0; bit /= 2) {
        ((branch & bit) != 0 ? begin : end) = (begin + end) / 2;
      }
      sum(begin, end, scratch + branch * size_, scratch + (branches_ + seat * depth_) * size_,
          [&](std::int64_t term, std::byte* into) { write(seat, term, into); });
    });
  }

  [[nodiscard]] int branches() const { return branches_; }

  /// After that, gives `count` of the totals, from the byte `offset` of a term on.
  void finish(std::byte* scratch, std::size_t offset, std::int64_t count, float* totals) const {
    const auto branch = [&](int number) { return scratch + number * size_ + offset; };
    reduce_in_pairs(branches_, branch, count, f32, graph::Reduction::sum);
    std::copy_n(reinterpret_cast<float*>(branch(0)), count, totals);
  }

 private:
  template <class Write>
  void sum(std::int64_t begin, std::int64_t end, std::byte* total, std::byte* spare,
           const Write& write) const {
    if (end - begin == 1) return write(begin, total);
    const std::int64_t middle = (begin + end) / 2;
    sum(begin, middle, total, spare, write);
    sum(middle, end, spare, spare + size_, write);
    simd::add_to(reinterpret_cast<float*>(total), reinterpret_cast<float*>(spare),
                 size_ / sizeof(float));
  }

  std::int64_t terms_;
  std::size_t size_;
  int teams_;
  int branches_;
  /// The unfinished sums that a team may hold, beside its branch's.
  int depth_;
};

}  // namespace lockstep::backend::cpu
