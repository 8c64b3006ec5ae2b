#include "backend/xla/stablehlo/stablehlo.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "backend/xla/stablehlo/writer.hpp"
#include "core/fail.hpp"
#include "core/threefry.hpp"
#include "io/file.hpp"

namespace lockstep::backend::xla {
namespace {

namespace attr = graph::attr;
using graph::Family;
using graph::Node;
using graph::Op;
using graph::Reduction;
using Operands = std::vector<Value>;

Sizes first_numbers(int count) {
  Sizes numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Sizes sizes_of(const std::vector<int>& axes) { return {axes.begin(), axes.end()}; }

Value write_source(Writer& out, const Node& node) {
  using graph::SourceOp;
  switch (static_cast<SourceOp>(node.op)) {
    case SourceOp::parameter:
      return {fmt::format("%p{}", node.get<attr::Parameter>().index), node.type.shape,
              element_of(node.type.dtype)};
    case SourceOp::constant: return out.constant(node.get<attr::Constant>().value);
    case SourceOp::iota:
      return out.op("iota", {}, node.type.shape, "i32",
                    fmt::format("iota_dimension = {} : i64", node.get<attr::Axis>().axis));
  }
  unreachable();
}

Value write_layout(Writer& out, const Node& node, const Operands& x) {
  using graph::LayoutOp;
  const Shape& shape = node.type.shape;
  switch (static_cast<LayoutOp>(node.op)) {
    case LayoutOp::broadcast:
      return out.broadcast(x[0], shape, sizes_of(node.get<attr::Broadcast>().axes));
    case LayoutOp::reshape: return out.reshape(x[0], shape);
    case LayoutOp::transpose:
      return out.transpose(x[0], sizes_of(node.get<attr::Transpose>().order));
    case LayoutOp::reverse:
      return out.like("reverse", x, "dimensions = " + array_of({node.get<attr::Axis>().axis}));
    case LayoutOp::slice: {
      const auto [axis, begin] = node.get<attr::Slice>();
      Sizes starts(shape.rank(), 0);
      starts[axis] = begin;
      return out.slice(x[0], starts, shape);
    }
    case LayoutOp::concatenate:
      return out.op("concatenate", x, shape, x[0].element,
                    fmt::format("dimension = {} : i64", node.get<attr::Axis>().axis));
  }
  unreachable();
}

Value write_deviation(Writer& out, const Value& x, const Sizes& axes, const Shape& shape) {
  Sizes kept = first_numbers(x.shape.rank());
  std::erase_if(kept, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  const std::int64_t terms = x.shape.elements() / shape.elements();
  const Value count = out.filled(shape, Array::scalar(static_cast<float>(terms)));
  const Value mean = out.like("divide", {out.reduce(Reduction::sum, x, axes), count});
  const Value distance = out.like("subtract", {x, out.broadcast(mean, x.shape, kept)});
  return out.reduce(Reduction::sum, out.like("multiply", {distance, distance}), axes);
}

Value write_reduce(Writer& out, const Node& node, const Value& x) {
  using graph::ReduceOp;
  const Sizes axes = sizes_of(node.get<attr::Reduce>().axes);
  switch (static_cast<ReduceOp>(node.op)) {
    case ReduceOp::reduce_sum: return out.reduce(Reduction::sum, x, axes);
    case ReduceOp::reduce_max: return out.reduce(Reduction::max, x, axes);
    case ReduceOp::reduce_min: return out.reduce(Reduction::min, x, axes);
    case ReduceOp::reduce_deviation: return write_deviation(out, x, axes, node.type.shape);
  }
  unreachable();
}

Value write_dot_general(Writer& out, const Node& node, const Operands& x, bool is_rounded) {
  const int leading = node.type.shape.rank() - 2;
  const auto is_swapped = [&](int side) {
    return node.get<attr::Matmul>().transposed[side] ? 1 : 0;
  };
  return out.contraction(
      "dot_general", x[0], x[1], node.type.shape,
      fmt::format(
          "dot_dimension_numbers = #stablehlo.dot<{}lhs_contracting_dimensions = [{}], "
          "rhs_contracting_dimensions = [{}]>",
          leading == 0
              ? ""
              : fmt::format("lhs_batching_dimensions = [{0}], rhs_batching_dimensions = [{0}], ",
                            listed(first_numbers(leading))),
          leading + 1 - is_swapped(0), leading + is_swapped(1)),
      is_rounded);
}

Value write_matmul(Writer& out, const Node& node, const Operands& x, bool is_rounded) {
  switch (static_cast<graph::MatmulOp>(node.op)) {
    case graph::MatmulOp::matmul: return write_dot_general(out, node, x, is_rounded);
  }
  unreachable();
}

Value write_collective(Writer& out, const Node& node, const Operands& x, int replicas) {
  using graph::CollectiveOp;
  const std::string replica_groups =
      fmt::format("replica_groups = dense<[[{}]]> : tensor<1x{}xi64>",
                  listed(first_numbers(replicas)), replicas);
  const auto replica = [&] { return out.convert(out.op("replica_id", {}, {}, "ui32"), "i32"); };
  const auto gather = [&](const Value& shard) {
    return out.op("all_gather", {shard}, shard.shape.with(0, replicas * shard.shape[0]),
                  shard.element, "all_gather_dim = 0 : i64, " + replica_groups);
  };
  const Shape& shape = node.type.shape;
  switch (static_cast<CollectiveOp>(node.op)) {
    case CollectiveOp::replica_id: return replica();
    case CollectiveOp::all_gather: return gather(x[0]);
    case CollectiveOp::local_shard: {
      const Value rows = out.constant(Array::scalar(static_cast<std::int32_t>(shape[0])));
      Operands operands = {x[0], out.like("multiply", {replica(), rows})};
      operands.resize(1 + shape.rank(), out.constant(Array::scalar(0)));
      return out.op("dynamic_slice", operands, shape, x[0].element,
                    "slice_sizes = " + array_of(shape.dims()));
    }
    case CollectiveOp::all_reduce: {
      const Reduction reduction = node.get<attr::AllReduce>().reduction;
      if (reduction == Reduction::sum) {
        return out.op("all_reduce", x, shape, x[0].element, replica_groups,
                      {Writer::region("add", x[0].element)});
      }
      // The collective libraries' own maxima and minima may lose NaN.
      return out.reduce(reduction, gather(out.reshape(x[0], shape.batched(1))), {0});
    }
  }
  unreachable();
}

/// By node, whether nothing reads it but a rounding to bf16.
std::vector<bool> find_rounded(const graph::Graph& graph) {
  const std::vector<int> uses = graph::count_uses(graph);
  std::vector<bool> rounded(graph.size(), false);
  for (const Node& node : graph.nodes) {
    if (node.op == Op::convert && node.type.dtype == bf16)
      rounded[node.operands[0]] = uses[node.operands[0]] == 1;
  }
  return rounded;
}

Value write_node(Writer& out, const Node& node, const Operands& x, int replicas, bool is_rounded) {
  out.locate(node);
  switch (graph::family_of(node.op)) {
    case Family::source: return write_source(out, node);
    case Family::elementwise: return write_elementwise(out, node, x);
    case Family::layout:
      return out.narrowed(x, [&](const Operands& each) { return write_layout(out, node, each); });
    case Family::reduce: return write_reduce(out, node, x[0]);
    case Family::matmul: return write_matmul(out, node, x, is_rounded);
    case Family::conv: return write_conv(out, node, x);
    case Family::pool: return write_pool(out, node, x);
    case Family::index: return write_index(out, node, x);
    case Family::collective: return write_collective(out, node, x, replicas);
  }
  unreachable();
}

void append_item(std::string& list, const std::string& item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

}  // namespace

Module to_stablehlo(const graph::Graph& graph, MatrixPrecision precision) {
  Writer out(precision);
  const std::vector<bool> rounded = find_rounded(graph);
  std::vector<Value> values;
  std::map<int, Value> arguments;
  for (const Node& node : graph.nodes) {
    Operands operands;
    for (const graph::Id id : node.operands) operands.push_back(values[id]);
    values.push_back(write_node(out, node, operands, graph.replicas, rounded[values.size()]));
    if (node.op == Op::parameter) arguments[node.get<attr::Parameter>().index] = values.back();
  }

  Module module;
  std::string signature;
  for (const auto& [number, value] : arguments) {
    module.arguments.push_back(number);
    append_item(signature, value.name + ": " + value.type());
    const auto update = std::ranges::find(graph.updates, number, &graph::Graph::Update::parameter);
    if (update == graph.updates.end()) continue;
    signature += fmt::format(" {{tf.aliasing_output = {} : i32}}",
                             std::ssize(graph.outputs) + (update - graph.updates.begin()));
  }
  std::string names;
  std::string types;
  for (const graph::Id id : graph::results_of(graph)) {
    append_item(names, values[id].name);
    append_item(types, values[id].type());
  }
  module.text = fmt::format(
      "module @lockstep attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = {} : i32}} "
      "{{\n  func.func @main({}) -> ({}) {{\n{}    \"func.return\"({}) : ({}) -> ()\n  }}\n}}\n",
      graph.replicas, signature, types, out.text(), names, types);
  return module;
}

Module to_compile(const graph::Graph& graph, MatrixPrecision precision) {
  Module module = to_stablehlo(graph, precision);
  if (const char* folder = std::getenv("LOCKSTEP_XLA_DUMP"); folder != nullptr && *folder != 0) {
    io::write_file(fmt::format("{}/{:016x}.mlir", folder, stable_hash(module.text)), module.text);
  }
  return module;
}

}  // namespace lockstep::backend::xla
