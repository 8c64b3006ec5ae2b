// Exact search. Each thread takes a share of the index, multiplies a block of it by a block of
// queries into a tile of 2 MiB, and reads the tile while it is still in the cache. Nearly every
// score falls below its query's worst result so far, so the matrix product is the limit.
#include <cmath>

#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/gemm.hpp"
#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/machine.hpp"
#include "core/types.hpp"
#include "retrieval/search.hpp"

namespace lockstep::retrieval {
namespace {

namespace cpu = backend::cpu;

constexpr std::int64_t query_block = 512;
constexpr std::int64_t index_block = 1024;

/// The best of the scores that it is offered, in the order of their positions.
class Shortlist {
 public:
  explicit Shortlist(std::size_t capacity) : capacity_(capacity) {}

  void offer(std::span<const float> scores, std::int64_t first) {
    for (std::size_t i = 0; i < scores.size(); ++i) {
      if (!(scores[i] <= floor_)) add({first + static_cast<std::int64_t>(i), scores[i]});
    }
  }

  [[nodiscard]] const Ranking& unsorted() const { return heap_; }

 private:
  void add(Neighbor neighbor) {
    if (!std::isfinite(neighbor.score)) {
      fail(ErrorKind::numerical, "row {} of the index has the score {}.", neighbor.position,
           neighbor.score, Hint("Search only vectors of finite numbers."));
    }
    if (heap_.size() == capacity_) {
      std::ranges::pop_heap(heap_, is_better);
      heap_.pop_back();
    }
    heap_.push_back(neighbor);
    std::ranges::push_heap(heap_, is_better);
    if (heap_.size() == capacity_) floor_ = heap_.front().score;
  }

  std::size_t capacity_;
  /// The worst is on top.
  Ranking heap_;
  /// No score is at or below NaN, so all get in until it is full.
  float floor_ = NAN;
};

/// A shortlist for each query, of the index's blocks from `begin` up to `end`.
std::vector<Shortlist> scan(const Array& index, const Array& queries, std::int64_t begin,
                            std::int64_t end, std::int64_t count) {
  std::vector lists(queries.shape()[0], Shortlist(count));
  std::vector<float> tile(lists.size() * index_block);
  for (std::int64_t first = begin * index_block; first < end * index_block; first += index_block) {
    const Array block = index.rows(first, std::min(first + index_block, index.shape()[0]));
    dot_products(queries, block, tile);
    const std::int64_t columns = block.shape()[0];
    for (std::size_t row = 0; row < lists.size(); ++row) {
      lists[row].offer(std::span(tile).subspan(row * columns, columns), first);
    }
  }
  return lists;
}

Ranking merged(const std::vector<std::vector<Shortlist>>& shares, std::int64_t query,
               std::int64_t count) {
  Ranking all;
  for (const std::vector<Shortlist>& share : shares) {
    all.insert(all.end(), share[query].unsorted().begin(), share[query].unsorted().end());
  }
  Ranking best(std::min<std::int64_t>(count, std::ssize(all)));
  std::ranges::partial_sort_copy(all, best, is_better);
  return best;
}

}  // namespace

void require_comparable(const Array& a, const Array& b) {
  const auto is_vectors = [](const Array& x) {
    return x.dtype() == f32 && x.shape().rank() == 2 && x.shape()[1] > 0;
  };
  if (is_vectors(a) && is_vectors(b) && a.shape()[1] == b.shape()[1]) return;
  fail("cannot compare the vectors in {} with those in {}.", to_string(type_of(a)),
       to_string(type_of(b)), Hint("Give both as f32[count, width], from the same model."));
}

void dot_products(const Array& a, const Array& b, std::span<float> out) {
  const std::int64_t width = a.shape()[1];
  const std::int64_t columns = b.shape()[0];
  Array workspace(f32, {cpu::simd::gemm_workspace});
  cpu::simd::multiply({a.shape()[0],
                       columns,
                       width,
                       {a.values().data(), width},
                       {b.values().data(), width, true},
                       out.data(),
                       columns},
                      workspace.mutable_values().data());
}

std::vector<Ranking> search(const Array& index, const Array& queries, SearchOptions options,
                            Location where) {
  const CallSite site(where);
  require_comparable(index, queries);
  if (options.count < 1) fail("a search needs a count of 1 or more, but got {}.", options.count);
  if (options.threads < 0) fail("cannot search on {} threads.", options.threads);
  std::vector<Ranking> rankings(queries.shape()[0]);
  const std::int64_t blocks = (index.shape()[0] + index_block - 1) / index_block;
  if (blocks == 0) return rankings;

  const auto parts = static_cast<int>(
      std::min<std::int64_t>(options.threads > 0 ? options.threads : available_cores(), blocks));
  for (std::int64_t first = 0; first < std::ssize(rankings); first += query_block) {
    const Array block = queries.rows(first, std::min(first + query_block, queries.shape()[0]));
    std::vector<std::vector<Shortlist>> shares(parts);
    cpu::for_each_part(parts, blocks, [&](int part, std::int64_t begin, std::int64_t end) {
      const CallSite on_this_thread(where);
      shares[part] = scan(index, block, begin, end, options.count);
    });
    for (std::int64_t row = 0; row < block.shape()[0]; ++row) {
      rankings[first + row] = merged(shares, row, options.count);
    }
  }
  return rankings;
}

}  // namespace lockstep::retrieval
