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

using graph::Family;
using graph::Node;
using graph::Op;
using Operands = std::vector<Value>;

Sizes first_numbers(int count) {
  Sizes numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Sizes axes_of(const Node& node) {
  return {node.attributes.axes.begin(), node.attributes.axes.end()};
}

std::string_view elementwise_name(Op op) {
  switch (op) {
    case Op::exp: return "exponential";
    case Op::expm1: return "exponential_minus_one";
    case Op::log1p: return "log_plus_one";
    case Op::sin: return "sine";
    case Op::cos: return "cosine";
    case Op::sigmoid: return "logistic";
    case Op::pow: return "power";
    case Op::bit_and: return "and";
    case Op::bit_or: return "or";
    case Op::bit_xor: return "xor";
    default: return graph::name_of(op);
  }
}

Value write_elementwise(Writer& out, const Node& node, const Operands& x) {
  const auto shifted = [&](std::string_view how, std::int64_t bits) {
    const Value count = out.filled(x[0].shape, Array::scalar(static_cast<std::uint32_t>(bits)));
    return out.like(how, {x[0], count});
  };
  const std::int64_t bits = node.attributes.number;
  switch (node.op) {
    case Op::convert: return out.convert(x[0], element_of(node.type.dtype));
    case Op::shift_left: return shifted("shift_left", bits);
    case Op::shift_right: return shifted("shift_right_logical", bits);
    case Op::rotate_left:
      return out.like("or",
                      {shifted("shift_left", bits), shifted("shift_right_logical", 32 - bits)});
    case Op::equal: return out.compare("EQ", x[0], x[1]);
    case Op::not_equal: return out.compare("NE", x[0], x[1]);
    case Op::less: return out.compare("LT", x[0], x[1]);
    case Op::less_equal: return out.compare("LE", x[0], x[1]);
    default: return out.like(elementwise_name(node.op), x);
  }
}

Value write_layout(Writer& out, const Node& node, const Operands& x) {
  const Shape& shape = node.type.shape;
  const Sizes axes = axes_of(node);
  switch (node.op) {
    case Op::broadcast: return out.broadcast(x[0], shape, axes);
    case Op::reshape: return out.reshape(x[0], shape);
    case Op::transpose: return out.transpose(x[0], axes);
    case Op::reverse: return out.like("reverse", x, "dimensions = " + array_of(axes));
    case Op::slice: {
      Sizes starts(shape.rank(), 0);
      starts[axes[0]] = node.attributes.number;
      return out.slice(x[0], starts, shape);
    }
    default:
      return out.op("concatenate", x, shape, x[0].element,
                    fmt::format("dimension = {} : i64", axes[0]));
  }
}

Value write_reduce(Writer& out, const Node& node, const Value& x) {
  const Sizes axes = axes_of(node);
  if (node.op != Op::reduce_deviation) return out.reduce(node.op, x, axes);
  Sizes kept = first_numbers(x.shape.rank());
  std::erase_if(kept, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  const std::int64_t terms = x.shape.elements() / node.type.shape.elements();
  const Value count = out.filled(node.type.shape, Array::scalar(static_cast<float>(terms)));
  const Value mean = out.like("divide", {out.reduce(Op::reduce_sum, x, axes), count});
  const Value distance = out.like("subtract", {x, out.broadcast(mean, x.shape, kept)});
  return out.reduce(Op::reduce_sum, out.like("multiply", {distance, distance}), axes);
}

Value write_matmul(Writer& out, const Node& node, const Operands& x) {
  const int leading = node.type.shape.rank() - 2;
  const auto is_swapped = [&](int side) { return std::ranges::count(node.attributes.axes, side); };
  return out.product(
      "dot_general", x[0], x[1], node.type.shape,
      fmt::format(
          "dot_dimension_numbers = #stablehlo.dot<{}lhs_contracting_dimensions = [{}], "
          "rhs_contracting_dimensions = [{}]>",
          leading == 0
              ? ""
              : fmt::format("lhs_batching_dimensions = [{0}], rhs_batching_dimensions = [{0}], ",
                            listed(first_numbers(leading))),
          leading + 1 - is_swapped(0), leading + is_swapped(1)));
}

Value write_collective(Writer& out, const Node& node, const Operands& x, int replicas) {
  const std::string everyone = fmt::format("replica_groups = dense<[[{}]]> : tensor<1x{}xi64>",
                                           listed(first_numbers(replicas)), replicas);
  const auto replica = [&] { return out.convert(out.op("replica_id", {}, {}, "ui32"), "i32"); };
  const auto gather = [&](const Value& part) {
    return out.op("all_gather", {part}, part.shape.with(0, replicas * part.shape[0]), part.element,
                  "all_gather_dim = 0 : i64, " + everyone);
  };
  const Shape& shape = node.type.shape;
  if (node.op == Op::replica_id) return replica();
  if (node.op == Op::all_gather) return gather(x[0]);
  if (node.op == Op::own_rows) {
    const Value rows = out.constant(Array::scalar(static_cast<std::int32_t>(shape[0])));
    Operands operands = {x[0], out.like("multiply", {replica(), rows})};
    operands.resize(1 + shape.rank(), out.constant(Array::scalar(0)));
    return out.op("dynamic_slice", operands, shape, x[0].element,
                  "slice_sizes = " + array_of(shape.dims()));
  }
  const auto reduction = static_cast<Op>(node.attributes.number);
  if (reduction == Op::reduce_sum) {
    return out.op("all_reduce", x, shape, x[0].element, everyone,
                  {Writer::region("add", x[0].element)});
  }
  // The collective libraries' own maxima and minima may lose NaN.
  return out.reduce(reduction, gather(out.reshape(x[0], shape.batched(1))), {0});
}

Value write_node(Writer& out, const Node& node, const Operands& x, int replicas) {
  out.locate(node);
  switch (graph::family_of(node.op)) {
    case Family::elementwise: return write_elementwise(out, node, x);
    case Family::layout: return write_layout(out, node, x);
    case Family::reduce: return write_reduce(out, node, x[0]);
    case Family::matmul: return write_matmul(out, node, x);
    case Family::conv:
    case Family::pool: return write_window_op(out, node, x);
    case Family::collective: return write_collective(out, node, x, replicas);
    default:
      if (node.op == Op::constant) return out.constant(*node.attributes.value);
      return out.op("iota", {}, node.type.shape, "i32",
                    fmt::format("iota_dimension = {} : i64", node.attributes.axes[0]));
  }
}

void append_item(std::string& list, const std::string& item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

}  // namespace

Module to_stablehlo(const graph::Graph& graph, MatrixPrecision precision) {
  Writer out(precision);
  std::vector<Value> values;
  std::map<int, Value> arguments;
  for (const Node& node : graph.nodes) {
    if (node.op == Op::parameter) {
      const auto number = static_cast<int>(node.attributes.number);
      arguments[number] = {fmt::format("%p{}", number), node.type.shape,
                           element_of(node.type.dtype)};
      values.push_back(arguments[number]);
      continue;
    }
    Operands operands;
    for (const graph::Id id : node.operands) operands.push_back(values[id]);
    values.push_back(write_node(out, node, operands, graph.replicas));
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
