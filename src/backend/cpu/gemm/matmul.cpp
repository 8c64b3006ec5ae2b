#include "backend/cpu/gemm/matmul.hpp"

#include <type_traits>

#include "backend/cpu/gemm/bf16_gemm.hpp"
#include "backend/cpu/gemm/f32_gemm.hpp"
#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

class F32Product {
 public:
  F32Product(const Matmul& matmul, int threads)
      : matmul_(matmul), gemm_(matmul.size, threads, matmul.may_cut_depth) {}

  [[nodiscard]] std::size_t scratch_size() const { return gemm_.scratch_size(); }

  void run(const GemmMemory& memory) const {
    const auto [m, n, k] = matmul_.size;
    const auto matrix = [](const std::byte* data, std::int64_t rows, std::int64_t columns,
                           bool transposed) {
      return Matrix{reinterpret_cast<const float*>(data), transposed ? rows : columns, transposed};
    };
    gemm_.run({m, n, k, matrix(memory.a, m, k, matmul_.a_transposed),
               matrix(memory.b, k, n, matmul_.b_transposed), reinterpret_cast<float*>(memory.out),
               n, memory.accumulates},
              memory.scratch);
  }

 private:
  Matmul matmul_;
  F32Gemm gemm_;
};

/// Threads take whole products where there are enough, and else share each.
int parts_for_batch(const Matmul& matmul, int threads) {
  const auto [m, n, k] = matmul.size;
  if (matmul.count < threads) return 1;
  return parts_for(matmul.count, matmul.count * m * n * k / sums_per_move, threads);
}

/// `Product` computes one product of the batch.
template <class Product>
class MatmulKernel : public Kernel {
 public:
  MatmulKernel(const Graph& graph, Id id, const Matmul& matmul, int parts, Product product)
      : Kernel(graph, id), count_(matmul.count), parts_(parts), product_(std::move(product)) {
    const auto [m, n, k] = matmul.size;
    a_size_ = m * k * element_size(graph[reads[0]].type.dtype);
    b_size_ = k * n * element_size(graph[reads[1]].type.dtype);
    out_size_ = m * n * element_size(graph[id].type.dtype);
    scratch_size = parts_ * product_.scratch_size();
    can_accumulate = !can_pack && graph[id].op == Op::matmul;
    // The right operand of a batch of products is no weight: it changes from band to band.
    if constexpr (can_pack) {
      if (graph[id].type.shape.rank() == 2) {
        weights = {reads[1]};
        packed_size = product_.packed_size();
      }
    }
  }

  void pack(const Memory& memory, int threads) const override {
    if constexpr (can_pack) product_.pack(memory.values[reads[1]], memory.packed, threads);
  }

  void run(const Memory& memory) override {
    for_each_part(parts_, count_, [&](int part, std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        product_.run({memory.values[reads[0]] + i * a_size_, memory.values[reads[1]] + i * b_size_,
                      memory.values[writes[0]] + i * out_size_,
                      memory.scratch + part * product_.scratch_size(), memory.packed,
                      memory.accumulates});
      }
    });
  }

 private:
  static constexpr bool can_pack = std::is_same_v<Product, Bf16Gemm>;

  std::int64_t count_;
  int parts_;
  Product product_;
  /// The bytes in one matrix.
  std::size_t a_size_;
  std::size_t b_size_;
  std::size_t out_size_;
};

}  // namespace

Matmul Matmul::share(std::int64_t part, std::int64_t whole) const {
  Matmul result = *this;
  std::int64_t& rows = a_transposed ? result.size.k : result.size.m;
  std::int64_t& cut = count > 1 ? result.count : rows;
  cut = cut / whole * part;
  return result;
}

std::unique_ptr<Kernel> make_matmul(const Graph& graph, Id id, const Matmul& matmul, int threads) {
  const int parts = parts_for_batch(matmul, threads);
  const int for_each = parts > 1 ? 1 : threads;
  const auto with = [&]<class Product>(Product product) {
    return std::make_unique<MatmulKernel<Product>>(graph, id, matmul, parts, std::move(product));
  };
  const auto dtype_of = [&](int operand) { return graph[graph[id].operands[operand]].type.dtype; };
  if (dtype_of(0) != bf16) return with(F32Product(matmul, for_each));
  const auto [m, n, k] = matmul.size;
  const RightLayout b{dtype_of(1), {matmul.b_transposed ? k : n}, matmul.b_transposed};
  if (matmul.a_transposed) {
    return with(TransposedBf16Gemm({n, {{k, {{m}, {0}, m}, b}}}, for_each, matmul.may_cut_depth));
  }
  const Bf16Gemm::Region all{m, {{k}, {0}, k}, {0}, {n}};
  return with(Bf16Gemm({n, {all}, b, {0}, k, graph[id].type.dtype}, for_each));
}

Matmul matmul_of(const Graph& graph, Id id) {
  const Node& node = graph[id];
  switch (static_cast<graph::MatmulOp>(node.op)) {
    case graph::MatmulOp::matmul: {
      const auto [a_transposed, b_transposed] = node.get<attr::Matmul>().transposed;
      const std::int64_t m = node.type.shape[-2];
      const std::int64_t n = node.type.shape[-1];
      const std::int64_t k = graph[node.operands[0]].type.shape[a_transposed ? -2 : -1];
      return {node.type.shape.elements() / (m * n),
              {m, n, k},
              a_transposed,
              b_transposed,
              a_transposed && !graph.is_exact()};
    }
  }
  unreachable();
}

}  // namespace lockstep::backend::cpu
