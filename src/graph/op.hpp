#pragma once

#include <cstdint>
#include <string_view>

namespace lockstep::graph {

// Every primitive op, as X(name, family). A family is a file in ops/ that holds the shape rules,
// gradients and cuts of its ops. What each op reads from Attributes is noted there.
#define LOCKSTEP_OPS(X)         \
  X(parameter, source)          \
  X(constant, source)           \
  X(iota, source)               \
  X(stop_gradient, elementwise) \
  X(convert, elementwise)       \
  X(negate, elementwise)        \
  X(abs, elementwise)           \
  X(sqrt, elementwise)          \
  X(exp, elementwise)           \
  X(expm1, elementwise)         \
  X(log, elementwise)           \
  X(log1p, elementwise)         \
  X(sin, elementwise)           \
  X(cos, elementwise)           \
  X(tanh, elementwise)          \
  X(sigmoid, elementwise)       \
  X(floor, elementwise)         \
  X(shift_left, elementwise)    \
  X(shift_right, elementwise)   \
  X(rotate_left, elementwise)   \
  X(add, elementwise)           \
  X(subtract, elementwise)      \
  X(multiply, elementwise)      \
  X(divide, elementwise)        \
  X(maximum, elementwise)       \
  X(minimum, elementwise)       \
  X(pow, elementwise)           \
  X(bit_and, elementwise)       \
  X(bit_or, elementwise)        \
  X(bit_xor, elementwise)       \
  X(equal, elementwise)         \
  X(not_equal, elementwise)     \
  X(less, elementwise)          \
  X(less_equal, elementwise)    \
  X(select, elementwise)        \
  X(broadcast, layout)          \
  X(reshape, layout)            \
  X(transpose, layout)          \
  X(slice, layout)              \
  X(reverse, layout)            \
  X(concatenate, layout)        \
  X(reduce_sum, reduce)         \
  X(reduce_max, reduce)         \
  X(reduce_min, reduce)         \
  X(reduce_deviation, reduce)   \
  X(matmul, matmul)             \
  X(conv, conv)                 \
  X(conv_input_grad, conv)      \
  X(conv_kernel_grad, conv)     \
  X(max_pool, pool)             \
  X(max_pool_grad, pool)        \
  X(sum_pool, pool)             \
  X(sum_pool_grad, pool)        \
  X(replica_id, collective)     \
  X(own_rows, collective)       \
  X(all_gather, collective)     \
  X(all_reduce, collective)

enum class Op : std::uint8_t {
#define LOCKSTEP_OP_NAME(name, family) name,
  LOCKSTEP_OPS(LOCKSTEP_OP_NAME)
#undef LOCKSTEP_OP_NAME
};

enum class Family : std::uint8_t {
  source,
  elementwise,
  layout,
  reduce,
  matmul,
  conv,
  pool,
  collective
};

std::string_view name_of(Op op);
Family family_of(Op op);

}  // namespace lockstep::graph
