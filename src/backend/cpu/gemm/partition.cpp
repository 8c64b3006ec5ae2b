#include "backend/cpu/gemm/partition.hpp"

#include <limits>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/simd.hpp"

namespace lockstep::backend::cpu {
namespace {

Range share_of(std::int64_t size, std::int64_t unit, int part, int parts) {
  const std::int64_t units = ceil_div(size, unit);
  const std::int64_t first = std::min(size, units * part / parts * unit);
  return {first, std::min(size, units * (part + 1) / parts * unit) - first};
}

}  // namespace

std::int64_t block_size(std::int64_t count, std::int64_t most, std::int64_t unit) {
  if (count <= most) return count;
  return ceil_div(ceil_div(count, ceil_div(count, most)), unit) * unit;
}

Partition::Partition(GemmSize size, int threads, bool may_cut_depth)
    : result_floats_(ceil_div(size.m * size.n, simd::widest) * simd::widest) {
  const auto [m, n, k] = size;
  const int parts = parts_for(m * n * k, m * n * k / sums_per_move, threads);
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (int deep = 1; deep <= (may_cut_depth ? parts : 1); ++deep) {
    for (int across = 1; across * deep <= parts; ++across) {
      const int down = parts / (across * deep);
      const std::int64_t rows = ceil_div(m, down);
      const std::int64_t columns = ceil_div(n, across * simd::widest) * simd::widest;
      const std::int64_t depth = ceil_div(k, deep);
      const std::int64_t moves = (rows + columns) * depth + rows * columns * (deep > 1 ? 3 : 1);
      const std::int64_t cost = rows * columns * depth + moves * sums_per_move;
      if (deep > k || cost >= least) continue;
      least = cost;
      m_parts_ = down;
      n_parts_ = across;
      k_parts_ = deep;
    }
  }
}

int Partition::layers(GemmSize size) const {
  return static_cast<int>(std::clamp<std::int64_t>(size.k, 1, k_parts_));
}

int Partition::parts(GemmSize size) const { return m_parts_ * n_parts_ * layers(size); }

Block Partition::block(GemmSize size, std::int64_t row_unit, int part) const {
  const int layer = part / (m_parts_ * n_parts_);
  return {share_of(size.m, row_unit, part % m_parts_, m_parts_),
          share_of(size.n, simd::widest, part / m_parts_ % n_parts_, n_parts_),
          share_of(size.k, 1, layer, layers(size)), layer};
}

std::size_t Partition::partials_size() const {
  return (k_parts_ - 1) * result_floats_ * sizeof(float);
}

float* Partition::partial(std::byte* partials, int layer) const {
  return reinterpret_cast<float*>(partials) + (layer - 1) * result_floats_;
}

void Partition::add_partials(GemmSize size, std::byte* partials, float* out,
                             std::int64_t out_stride) const {
  const int count = layers(size);
  if (count == 1) return;
  const int adders = parts_for(size.m, count * result_floats_, parts(size));
  for_each_part(adders, size.m, [&](int, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (int layer = 1; layer < count; ++layer) {
        simd::add_to(out + row * out_stride, partial(partials, layer) + row * size.n, size.n);
      }
    }
  });
}

}  // namespace lockstep::backend::cpu
