#include "backend/cpu/product.hpp"

#include <limits>

#include "backend/cpu/simd/simd.hpp"
#include "backend/cpu/team.hpp"

namespace lockstep::backend::cpu {
namespace {

constexpr std::size_t workspace_size = simd::product_workspace * sizeof(float);
/// The multiply-adds that take as long as moving one float does.
constexpr std::int64_t sums_per_move = 8;

struct Share {
  std::int64_t first;
  std::int64_t count;
};

/// Cut at whole tiles of the kernel.
Share share_of(std::int64_t size, std::int64_t unit, int part, int parts) {
  const std::int64_t units = ceil_div(size, unit);
  const std::int64_t first = std::min(size, units * part / parts * unit);
  return {first, std::min(size, units * (part + 1) / parts * unit) - first};
}

class ProductKernel : public Kernel {
 public:
  ProductKernel(const Graph& graph, Id id, const Shape& sizes, Factor a, Factor b, int threads)
      : Kernel(graph, id),
        count_(sizes[0]),
        m_(sizes[1]),
        n_(sizes[2]),
        k_(sizes[3]),
        a_(a),
        b_(b),
        parts_(count_ < threads ? 1 : parts_for(count_, sizes.elements() / sums_per_move, threads)),
        each_(m_, n_, k_, parts_ > 1 ? 1 : threads) {
    scratch_size = parts_ * each_.scratch_size();
  }

  void run(const Memory& memory) override {
    const float* a = memory.floats(reads[a_.operand]);
    const float* b = memory.floats(reads[b_.operand]);
    for_each_part(parts_, count_, [&](int part, std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        each_.run({m_, n_, k_, Matrix{a + i * m_ * k_, a_.transposed ? m_ : k_, a_.transposed},
                   Matrix{b + i * k_ * n_, b_.transposed ? k_ : n_, b_.transposed},
                   memory.floats(writes[0]) + i * m_ * n_, n_},
                  memory.scratch + part * each_.scratch_size());
      }
    });
  }

 private:
  std::int64_t count_;
  std::int64_t m_;
  std::int64_t n_;
  std::int64_t k_;
  Factor a_;
  Factor b_;
  int parts_;
  SharedProduct each_;
};

}  // namespace

SharedProduct::SharedProduct(std::int64_t m, std::int64_t n, std::int64_t k, int threads)
    : result_floats_(ceil_div(m * n, simd::widest) * simd::widest) {
  const int parts = parts_for(m * n * k, m * n * k / sums_per_move, threads);
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (int deep = 1; deep <= parts; ++deep) {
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

std::size_t SharedProduct::scratch_size() const {
  return parts() * workspace_size + (k_parts_ - 1) * result_floats_ * sizeof(float);
}

void SharedProduct::run(const Product& product, std::byte* scratch) const {
  if (parts() == 1) return simd::multiply(product, reinterpret_cast<float*>(scratch));
  auto* const partial = reinterpret_cast<float*>(scratch + parts() * workspace_size);
  const int k_parts = static_cast<int>(std::min<std::int64_t>(k_parts_, product.k));
  const int parts = m_parts_ * n_parts_ * k_parts;
  for_each_part(parts, parts, [&](int part, std::int64_t, std::int64_t) {
    const int deep = part / (m_parts_ * n_parts_);
    const Share rows = share_of(product.m, 6, part % m_parts_, m_parts_);
    const Share columns = share_of(product.n, simd::widest, part / m_parts_ % n_parts_, n_parts_);
    const Share depth = share_of(product.k, 1, deep, k_parts);
    if (rows.count == 0 || columns.count == 0) return;
    float* const out = deep == 0 ? product.out : partial + (deep - 1) * result_floats_;
    const std::int64_t stride = deep == 0 ? product.out_stride : product.n;
    simd::multiply(
        {rows.count, columns.count, depth.count, product.a.from(rows.first, depth.first),
         product.b.from(depth.first, columns.first), out + rows.first * stride + columns.first,
         stride, product.accumulate && deep == 0},
        reinterpret_cast<float*>(scratch + part * workspace_size));
  });
  if (k_parts == 1) return;
  const int adders = parts_for(product.m, k_parts * result_floats_, parts);
  for_each_part(adders, product.m, [&](int, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (int i = 0; i + 1 < k_parts; ++i) {
        simd::add_to(product.out + row * product.out_stride,
                     partial + i * result_floats_ + row * product.n, product.n);
      }
    }
  });
}

std::unique_ptr<Kernel> make_product(const Graph& graph, Id id, const Shape& count_m_n_k, Factor a,
                                     Factor b, int threads) {
  return std::make_unique<ProductKernel>(graph, id, count_m_n_k, a, b, threads);
}

std::unique_ptr<Kernel> make_matmul(const Graph& graph, Id id, int threads) {
  const Node& node = graph[id];
  const auto factor = [&](int side) {
    return Factor{side, node.get<attr::Matmul>().transposed[side]};
  };
  const std::int64_t m = node.type.shape[-2];
  const std::int64_t n = node.type.shape[-1];
  const std::int64_t k = graph[node.operands[0]].type.shape[factor(0).transposed ? -2 : -1];
  return make_product(graph, id, {node.type.shape.elements() / (m * n), m, n, k}, factor(0),
                      factor(1), threads);
}

}  // namespace lockstep::backend::cpu
