#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "graph/graph.hpp"

// The vector code. Each function is compiled for several instruction sets, and the best that the
// processor has is chosen at run time.
namespace lockstep::backend::cpu::simd {

/// Every element is a 32-bit lane inside a loop: `u8` is widened, `bf16` is a float, and `boolean`
/// is 0 or 1.
using Lane = std::uint32_t;

/// The lanes of the widest vector on any processor, and on this one. Elementwise functions work on
/// whole vectors.
constexpr std::int64_t widest = 16;
std::int64_t vector_lanes();

/// Keeps to the instruction set that LOCKSTEP_MAX_ISA names, if it is set.
void limit_instruction_set();
/// The one in use, as `LOCKSTEP_MAX_ISA` names it. Those for bf16 count only `in_bf16`.
std::string_view instruction_set(bool in_bf16);
/// By the same names, and whatever that variable allows.
bool processor_has(std::string_view name);

/// Whether the processor has AVX512-BF16, or AMX's matrix unit too, and LOCKSTEP_MAX_ISA allows it.
bool has_native_bf16();
bool has_amx();

/// out[i] = op(a[i], b[i], c[i]) for i below `count`. `out` may be any of the operands.
using Map = void (*)(void* out, const void* a, const void* b, const void* c, std::size_t count,
                     int immediate);

/// The function for an elementwise op, given the dtypes of its last operand and its result.
Map find_map(graph::Op op, DType operand, DType result);

/// `outer(inner(a, b), c)` or `outer(c, inner(a, b))` on floats, rounded as the two ops would be
/// one after the other. Null for a pair that has no function.
Map find_pair(graph::Op inner, graph::Op outer, bool inner_is_first);

/// Gives the nearest bf16 of each float, as a float.
Map find_round_to_bf16();

void widen(Lane* out, const std::uint8_t* bytes, std::size_t count);
void narrow(std::uint8_t* out, const Lane* lanes, std::size_t count);
/// out[i] = first + i * step.
void fill(Lane* out, Lane first, Lane step, std::size_t count);

/// Copies rows of lanes from memory in which the columns are 0 or 1 lanes apart, and the rows
/// `row_stride`. It may write up to a vector past the last of them.
using LoadRows = void (*)(Lane* out, const Lane* from, std::int64_t row_stride, std::int64_t rows,
                          std::int64_t columns);
/// Null for any other stride.
LoadRows find_load_rows(std::int64_t column_stride);

/// out[i] += terms[i], for any `count`.
void add_to(float* out, const float* terms, std::size_t count);

enum class Total : std::uint8_t { sum, squares, max, min };

/// What a total starts from.
constexpr double identity_of(Total total) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (total == Total::max) return -infinity;
  return total == Total::min ? infinity : 0;
}

/// Adds a tile of `rows` x `columns` lanes to totals kept as doubles, where the order of a sum
/// hardly matters. Row r goes to `totals + r * row_stride`: as one number, or one for each column.
using Accumulate = void (*)(double* totals, std::int64_t row_stride, const void* tile,
                            std::int64_t rows, std::int64_t columns);

Accumulate find_accumulate(Total total, DType dtype, bool keep_columns);

/// One image's share of a pooling op, or of its gradient.
struct PoolTask {
  struct Image {
    std::byte* data = nullptr;
    bool is_bf16 = false;
  };

  graph::Window window;
  Extent input;
  Extent output;
  std::int64_t channels;
  /// Those that this task computes.
  std::int64_t first_channel;
  std::int64_t end_channel;
  /// The pooling's input; for `sum_pool_grad`, unused.
  Image x;
  /// For gradients, the gradient of the pooling's output.
  Image upstream;
  /// A gradient's must be floats, since it adds to each pixel several times.
  Image result;
};

void pool(graph::Op op, const PoolTask& task);

}  // namespace lockstep::backend::cpu::simd
