#pragma once

#include <concepts>

#include "core/unreachable.hpp"
#include "graph/trace.hpp"
#include "lockstep/ops.hpp"

namespace lockstep::graph {

/// What a gradient rule is told: it returns the gradient for one float operand of `node`.
struct Backward {
  const Node& node;
  Tensor result;
  /// The loss's gradient with respect to `result`.
  Tensor upstream;
  /// The operand whose gradient is wanted.
  int wanted;

  [[nodiscard]] Tensor operand(int index) const {
    return Trace::current().tensor(node.operands[index]);
  }
};

/// One way to share a node's work among replicas: the axis along which each operand is sharded,
/// and what the node then gives when it is run on those shards.
struct Sharding {
  /// In place of an axis: every replica has the same, complete value.
  static constexpr int replicated = -1;
  /// In place of the result's axis: the replicas' results have yet to be reduced to one.
  static constexpr int partial = -2;

  std::vector<int> operands;
  int result;
  /// The elements that one position on the sharded axis stands for, where a reshape changes that.
  std::int64_t operand_unit = 1;
  std::int64_t result_unit = 1;
};

/// Whether an op may run on the replicas' partial sums, and so come before their all-reduce.
enum class PartialSums : std::uint8_t {
  reduce_first,
  /// It may if all its operands are partial sums: it is linear in them, and makes nothing larger.
  pass,
  /// It may if its first operand is a partial sum, and its second a constant factor.
  pass_if_scaled
};

/// A function that has no default value, so that a record which leaves it out does not compile.
template <class Signature>
struct Required {
  template <std::convertible_to<Signature*> Function>
  Required(Function function) : call(function) {}

  Signature* call;
};

/// All that gradients and passes know of an op. Its shape rule is the function that emits it.
struct Rules {
  Required<Tensor(const Backward&)> gradient;
  /// Every way to shard a node. With none, each replica computes all of it.
  Required<std::vector<Sharding>(const Graph&, const Node&)> shardings;
  PartialSums partial_sums = PartialSums::reduce_first;
  /// What makes one result of the replicas', after a sharding whose result is `partial`.
  Reduction reduction = Reduction::sum;
  /// Whether the result keeps its operands' axes, so that it can be sharded again as they were
  /// after they had to be gathered.
  bool reshards = false;
  /// The work for one element, in additions. Fusion and recomputation weigh it against memory.
  int cost = 1;
  /// These two are filled in from the lists in op.hpp.
  std::string_view name{};
  Family family{};
};

const Rules& rules_of(Op op);

/// Each family's file makes the records of its ops.
Rules make_rules(SourceOp op);
Rules make_rules(ElementwiseOp op);
Rules make_rules(LayoutOp op);
Rules make_rules(ReduceOp op);
Rules make_rules(MatmulOp op);
Rules make_rules(ConvOp op);
Rules make_rules(PoolOp op);
Rules make_rules(IndexOp op);
Rules make_rules(CollectiveOp op);

// Rules that several families use.

/// Fails. It is for an op that no gradient reaches, such as one whose result is never a float.
[[noreturn]] Tensor no_gradient(const Backward& step);
std::vector<Sharding> no_shardings(const Graph& graph, const Node& node);
/// Along any axis of the result, with every operand sharded alike.
std::vector<Sharding> along_any_axis(const Graph& graph, const Node& node);

// Primitives that other families build on, and that have no public form.

/// Repeats `x` to fill `shape`; axis `i` of `x` becomes axis `axes[i]`.
Tensor broadcast_in(const Tensor& x, const Shape& shape, std::vector<int> axes);
Tensor rotate_left(const Tensor& x, int bits);
/// `gather` with no check. An `i32` index that is out of range counts as the nearest that is not.
Tensor take(const Tensor& table, const Tensor& indices, attr::Gather along);
/// Each element's row-major position, as `i32`.
Tensor positions(const Shape& shape);

// These are for graphs that run on several replicas.

/// This replica's number, as an `i32` scalar.
Tensor replica_id();
/// This replica's even share of the first axis.
Tensor local_shard(const Tensor& x);
/// All replicas' values, joined along the first axis.
Tensor all_gather(const Tensor& x);
/// Every replica gets the same bits.
Tensor all_reduce(const Tensor& x, Reduction reduction = Reduction::sum);

/// The axes from 0 to `rank` - 1 that are not in `axes`.
std::vector<int> other_axes(const std::vector<int>& axes, int rank);

/// Checks a window against an NHWC input, works out `same`, and returns the output's size.
Extent resolve_window(std::string_view op, const Tensor& x, Window& window);
/// The size of an input that a window would make into `x`, with `extra` rows and columns to spare.
Extent transposed_size(const Tensor& x, const Window& window, Extent extra);

}  // namespace lockstep::graph
