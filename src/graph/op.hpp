#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

// The primitive ops. They come in families, each with a file in ops/ that holds its ops' rules.
// The elementwise family's list is ops/elementwise.def.
#define LOCKSTEP_SOURCE_OPS(X) X(parameter) X(constant) X(iota)
#define LOCKSTEP_LAYOUT_OPS(X) \
  X(broadcast) X(reshape) X(transpose) X(slice) X(reverse) X(concatenate)
#define LOCKSTEP_REDUCE_OPS(X) X(reduce_sum) X(reduce_max) X(reduce_min) X(reduce_deviation)
#define LOCKSTEP_MATMUL_OPS(X) X(matmul)
#define LOCKSTEP_CONV_OPS(X) X(conv) X(conv_input_grad) X(conv_kernel_grad)
#define LOCKSTEP_POOL_OPS(X) X(max_pool) X(max_pool_grad) X(sum_pool) X(sum_pool_grad)
#define LOCKSTEP_INDEX_OPS(X) X(gather) X(scatter_add) X(top_k)
#define LOCKSTEP_COLLECTIVE_OPS(X) X(replica_id) X(local_shard) X(all_gather) X(all_reduce)

namespace lockstep::graph {

enum class Family : std::uint8_t {
  source,
  elementwise,
  layout,
  reduce,
  matmul,
  conv,
  pool,
  index,
  collective
};

// clang-format off
#define LOCKSTEP_OP(name, ...) name,
enum class Op : std::uint8_t {
  LOCKSTEP_SOURCE_OPS(LOCKSTEP_OP)
#include "graph/ops/elementwise.def"
  LOCKSTEP_LAYOUT_OPS(LOCKSTEP_OP)
  LOCKSTEP_REDUCE_OPS(LOCKSTEP_OP)
  LOCKSTEP_MATMUL_OPS(LOCKSTEP_OP)
  LOCKSTEP_CONV_OPS(LOCKSTEP_OP)
  LOCKSTEP_POOL_OPS(LOCKSTEP_OP)
  LOCKSTEP_INDEX_OPS(LOCKSTEP_OP)
  LOCKSTEP_COLLECTIVE_OPS(LOCKSTEP_OP)
};
#undef LOCKSTEP_OP

// Each family's ops again, with the same values. Code that must handle every op switches on
// `family_of(op)`, and then on `static_cast<LayoutOp>(op)` or the like, with no `default`. A new op
// or family then does not compile until each such switch has it.
#define LOCKSTEP_OP(name, ...) name = static_cast<std::uint8_t>(Op::name),
enum class SourceOp : std::uint8_t { LOCKSTEP_SOURCE_OPS(LOCKSTEP_OP) };
enum class ElementwiseOp : std::uint8_t {
#include "graph/ops/elementwise.def"
};
enum class LayoutOp : std::uint8_t { LOCKSTEP_LAYOUT_OPS(LOCKSTEP_OP) };
enum class ReduceOp : std::uint8_t { LOCKSTEP_REDUCE_OPS(LOCKSTEP_OP) };
enum class MatmulOp : std::uint8_t { LOCKSTEP_MATMUL_OPS(LOCKSTEP_OP) };
enum class ConvOp : std::uint8_t { LOCKSTEP_CONV_OPS(LOCKSTEP_OP) };
enum class PoolOp : std::uint8_t { LOCKSTEP_POOL_OPS(LOCKSTEP_OP) };
enum class IndexOp : std::uint8_t { LOCKSTEP_INDEX_OPS(LOCKSTEP_OP) };
enum class CollectiveOp : std::uint8_t { LOCKSTEP_COLLECTIVE_OPS(LOCKSTEP_OP) };
#undef LOCKSTEP_OP
// clang-format on

/// How several values become one, along an axis or across replicas.
enum class Reduction : std::uint8_t { sum, max, min };

std::vector<Op> all_ops();

// These read the op's record, for code that needs no more of ops/rules.hpp.
std::string_view name_of(Op op);
Family family_of(Op op);
/// The work for one element of an elementwise op, in additions.
int cost_of(Op op);

}  // namespace lockstep::graph
