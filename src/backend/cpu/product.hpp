#pragma once

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/simd/gemm.hpp"

namespace lockstep::backend::cpu {

using simd::Matrix;
using simd::Product;

/// Matrix products of up to one size, each cut into a block for every thread.
class SharedProduct {
 public:
  SharedProduct(std::int64_t m, std::int64_t n, std::int64_t k, int threads);

  [[nodiscard]] std::size_t scratch_size() const;
  void run(const Product& product, std::byte* scratch) const;

 private:
  [[nodiscard]] int parts() const { return m_parts_ * n_parts_ * k_parts_; }

  int m_parts_ = 1;
  int n_parts_ = 1;
  /// All but the first of these sum into a result of their own.
  int k_parts_ = 1;
  std::int64_t result_floats_;
};

/// Which of a node's two operands a matrix is, and whether it is stored transposed.
struct Factor {
  int operand;
  bool transposed = false;
};

/// A kernel whose result is `count` products of dense matrices that follow one another in memory.
std::unique_ptr<Kernel> make_product(const Graph& graph, Id id, const Shape& count_m_n_k, Factor a,
                                     Factor b, int threads);

}  // namespace lockstep::backend::cpu
