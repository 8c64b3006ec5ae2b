#include "graph/passes/shards.hpp"

#include <limits>

namespace lockstep::graph {
namespace {

int replica_count() { return Trace::current().graph.replicas; }

}  // namespace

int working_replicas() {
  const Graph& graph = Trace::current().graph;
  return graph.is_exact() ? graph.shards.in_all / graph.shards.per_replica : graph.replicas;
}

Tensor swap_with_first(const Tensor& x, int axis) {
  std::vector<int> order = other_axes({}, x.rank());
  std::swap(order[0], order[axis]);
  return transpose(x, order);
}

Tensor take_shard(const Tensor& replicated, Placement wanted) {
  const Tensor rows = swap_with_first(replicated, wanted.axis);
  const std::int64_t padding = wanted.size * replica_count() - rows.shape()[0];
  return swap_with_first(local_shard(pad(rows, 0, 0, padding)), wanted.axis);
}

Tensor gather_shards(const Tensor& shard, int axis, std::int64_t length) {
  return swap_with_first(slice(all_gather(swap_with_first(shard, axis)), 0, 0, length), axis);
}

double neutral_element(const Node& node) {
  const bool of_floats = is_float(node.type.dtype);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (rules_of(node.op).reduction) {
    case Reduction::sum: return 0;
    case Reduction::max: return of_floats ? -infinity : INT32_MIN;
    case Reduction::min: return of_floats ? infinity : INT32_MAX;
  }
  unreachable();
}

Tensor replace_padding(const Tensor& shard, int axis, std::int64_t length, const Operand& filler) {
  const std::int64_t size = shard.shape()[axis];
  if (size * working_replicas() == length) return shard;
  const Tensor is_real = iota({size}) + replica_id() * size < length;
  return select(broadcast_in(is_real, shard.shape(), {axis}), shard, filler);
}

// Chan's merge: the replicas' own deviations, plus that of their means. Summing squares would need
// fewer bytes, but cancels in f32 when the mean is large. For the same reason a replica's mean
// travels as its first element and the distance from that. Both go in tables with a row for each
// replica, so that everything fits in one all-reduce.
Tensor merged_deviation(const Tensor& shard, const std::vector<int>& axes, int axis,
                        std::int64_t length) {
  const std::int64_t size = shard.shape()[axis];
  const auto unreduce = [&](const Tensor& reduced) {
    return broadcast_in(reduced, shard.shape(), other_axes(axes, shard.rank()));
  };
  Tensor origin = shard;
  for (const int reduced : axes) origin = slice(origin, reduced, 0, 1);
  origin = sum(origin, axes);
  const std::int64_t per_position = shard.shape().elements() / origin.shape().elements() / size;
  const auto count_of = [&](const Tensor& replica) {
    return cast(clip(length - replica * size, 0, size), f32) * per_position;
  };

  const Tensor x = shard - unreduce(origin);
  const Tensor own_mean = sum(replace_padding(x, axis, length, 0), axes) / count_of(replica_id());
  // Padding that sits at the replica's own mean adds nothing to its deviation.
  const Tensor within =
      emit(Op::reduce_deviation, type_of(own_mean),
           {replace_padding(x, axis, length, unreduce(own_mean))}, attr::Reduce{axes});

  // A replica that holds nothing but padding has NaN for all of these, and gives 0.
  const Tensor has_rows = count_of(replica_id()) > 0;
  const Shape table = origin.shape().batched(replica_count());
  const auto from_each = [&](const Tensor& own) {
    return all_reduce(select((iota(table) == replica_id()) & has_rows, own, 0));
  };
  const Tensor origins = from_each(origin);
  const Tensor counts = broadcast_in(count_of(iota({table[0]})), table, {0});
  const Tensor means =
      select(counts > 0, origins - slice(origins, 0, 0, 1), 0) + from_each(own_mean);
  const Tensor offsets = means - sum(counts * means, 0) / (length * per_position);
  return all_reduce(select(has_rows, within, 0)) + sum(counts * square(offsets), 0);
}

}  // namespace lockstep::graph
