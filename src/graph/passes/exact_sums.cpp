#include "graph/passes/exact_sums.hpp"

#include <algorithm>
#include <bit>

#include "graph/passes/shards.hpp"

namespace lockstep::graph {
namespace {

/// Each shard writes a whole gradient of every large weight, which so few rows must pay for.
constexpr std::int64_t least_shard_rows = 4;
constexpr int most_shards = 64;
/// With fewer terms in a shard, it is cheaper to bring a product's operands together.
constexpr std::int64_t least_shard_terms = 128;

Shards shards() { return Trace::current().graph.shards; }
int replicas() { return Trace::current().graph.replicas; }

/// Adding it changes no bit of any number, not even a zero's sign.
Operand nothing(DType dtype) { return is_float(dtype) ? Operand(-0.0) : Operand(0); }

/// All replicas' rows, up to `length`. They travel in an all-reduce, since those are joined and put
/// off for as long as they can be.
Tensor collect(const Tensor& own, std::int64_t length) {
  if (replicas() == 1) return slice(own, 0, 0, length);
  const Shape table = own.shape().batched(replicas());
  const Tensor all = all_reduce(select(iota(table) == replica_id(), own, nothing(own.dtype())));
  return slice(reshape(all, own.shape().with(0, table[0] * table[1])), 0, 0, length);
}

Tensor reduce(Op op, const Tensor& x, const std::vector<int>& axes) {
  if (axes.empty()) return x;
  std::vector<std::int64_t> kept;
  for (const int axis : other_axes(axes, x.rank())) kept.push_back(x.shape()[axis]);
  return emit(op, {x.dtype(), kept}, {x}, attr::Reduce{axes});
}

/// Takes a reduction in three steps: within each row, within each shard, and over the shards.
class Reducer {
 public:
  Reducer(const Node& node, const ShardedValue& x)
      : node_(node), x_(x), others_(node.get<attr::Reduce>().axes) {
    std::erase(others_, x.axis);
  }

  [[nodiscard]] Tensor run() const {
    if (node_.op == Op::reduce_deviation) return deviation();
    return over_shards(node_.op, within_shards(node_.op, within_rows(node_.op)));
  }

 private:
  /// With the rows first.
  [[nodiscard]] Tensor within_rows(Op op) const {
    const Tensor rows = reduce(op, x_.own, others_);
    const auto is_before = [&](int axis) { return axis < x_.axis; };
    const int axis = x_.axis - static_cast<int>(std::ranges::count_if(others_, is_before));
    std::vector<int> order = other_axes({axis}, rows.rank());
    order.insert(order.begin(), axis);
    return transpose(rows, order);
  }

  [[nodiscard]] std::int64_t shard_rows() const {
    return x_.own.shape()[x_.axis] / shards().per_replica;
  }

  [[nodiscard]] Tensor within_shards(Op op, const Tensor& rows) const {
    const Shape shape = rows.shape().with(0, shard_rows()).batched(shards().per_replica);
    const Tensor padded = replace_padding(rows, 0, x_.length, neutral_element(node_));
    return reduce(op, reshape(padded, shape), {1});
  }

  [[nodiscard]] static Tensor over_shards(Op op, const Tensor& own) {
    return reduce(op, collect(own, shards().in_all), {0});
  }

  /// How many real rows each of these shards has, in the shape of their sums.
  [[nodiscard]] Tensor counts(const Tensor& first_shard, const Shape& shape) const {
    const Tensor left = x_.length - (iota({shape[0]}) + first_shard) * shard_rows();
    return broadcast_in(cast(clip(left, 0, shard_rows()), f32), shape, {0});
  }

  /// Chan's merge, twice: the deviation within the parts, plus that of their means. As in
  /// `merged_deviation`, a shard's mean is kept as its first row's and the distance from that.
  [[nodiscard]] Tensor deviation() const {
    constexpr Op add = Op::reduce_sum;
    const Tensor row_sums = within_rows(add);
    const std::int64_t terms = x_.own.shape().elements() / row_sums.shape().elements();
    const Shape by_shard = row_sums.shape().with(0, shard_rows()).batched(shards().per_replica);
    const auto for_each_row = [&](const Tensor& of_shards) {
      return reshape(broadcast_in(of_shards, by_shard, other_axes({1}, by_shard.rank())),
                     row_sums.shape());
    };
    const Tensor origins = reduce(add, slice(reshape(row_sums, by_shard), 1, 0, 1), {1});
    const Tensor moved = row_sums - for_each_row(origins);
    const Tensor own_sizes = counts(replica_id() * shards().per_replica, origins.shape());
    const Tensor distances = within_shards(add, moved) / maximum(own_sizes, 1);
    Tensor of_rows = square(moved - for_each_row(distances)) / terms;
    if (!others_.empty()) of_rows = of_rows + within_rows(Op::reduce_deviation);

    const auto from_all = [](const Tensor& own) { return collect(own, shards().in_all); };
    const Tensor all_origins = from_all(origins);
    const Tensor sizes = counts(tensor_of(0, i32), all_origins.shape());
    const Tensor means =
        select(sizes > 0, all_origins - slice(all_origins, 0, 0, 1), 0) + from_all(distances);
    const Tensor offsets = means - reduce(add, sizes * means, {0}) / x_.length;
    return reduce(add, from_all(within_shards(add, of_rows)) + sizes * square(offsets) / terms,
                  {0});
  }

  const Node& node_;
  const ShardedValue& x_;
  /// The reduced axes besides the sharded one.
  std::vector<int> others_;
};

/// Whether it is a weight's gradient, with so many terms that they should stay where they are.
bool is_summed_in_shards(const Node& node, const std::vector<ShardedValue>& operands) {
  const Shape& right = operands[1].own.shape();
  return (node.op == Op::conv_kernel_grad || (node.op == Op::matmul && right.rank() == 2)) &&
         operands[0].axis == 0 && operands[1].axis == 0 &&
         right.elements() / right[-1] >= least_shard_terms * shards().per_replica;
}

}  // namespace

Shards shards_for(std::int64_t rows, int replicas) {
  const auto rows_in = [&](int count) { return (rows + count - 1) / count; };
  int count = 1;
  // Padding may add an eighth to the work.
  while (count < most_shards && rows >= 2 * count * least_shard_rows &&
         8 * rows_in(2 * count) * 2 * count <= 9 * rows) {
    count *= 2;
  }
  const int working = std::min(count, static_cast<int>(std::bit_floor<unsigned>(replicas)));
  return {count, count / working, rows_in(count)};
}

Tensor reduce_exactly(const Node& node, const std::vector<ShardedValue>& operands) {
  if (family_of(node.op) == Family::reduce) return Reducer(node, operands[0]).run();
  const bool in_shards = is_summed_in_shards(node, operands);
  std::vector<Tensor> factors;
  factors.reserve(operands.size());
  for (const auto& [own, axis, length] : operands) {
    factors.push_back(in_shards
                          ? replace_padding(own, axis, length, 0)
                          : swap_with_first(collect(swap_with_first(own, axis), length), axis));
  }
  Tensor result = emit(node.op, node.type, factors, node.attributes);
  if (!in_shards) return result;
  Trace::current().graph.nodes.back().sums_shards = true;
  if (working_replicas() < replicas()) {
    result = select(replica_id() < working_replicas(), result, nothing(f32));
  }
  return replicas() == 1 ? result : all_reduce(result);
}

}  // namespace lockstep::graph
