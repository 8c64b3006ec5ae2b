#pragma once

#include "backend/cpu/gemm/partition.hpp"
#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {

/// Products of a node's two operands, which hold `count` dense matrices one after another.
struct Matmul {
  /// The same on `part` of `whole` of the batch: of the products, or else of A's stored rows.
  [[nodiscard]] Matmul share(std::int64_t part, std::int64_t whole) const;

  std::int64_t count;
  GemmSize size;
  /// Whether each operand is stored transposed.
  bool a_transposed;
  bool b_transposed;
  /// Whether threads may share the terms of a sum, which makes its bits depend on their number.
  bool may_cut_depth;
};

/// That of a `matmul` node.
Matmul matmul_of(const Graph& graph, Id id);

/// Both multiply in the dtype of the first operand.
std::unique_ptr<Kernel> make_matmul(const Graph& graph, Id id, const Matmul& matmul, int threads);
std::unique_ptr<Kernel> make_onednn_matmul(const Graph& graph, Id id, const Matmul& matmul,
                                           int threads);

}  // namespace lockstep::backend::cpu
