// The ONNX form of the ops that move elements, reduce axes or look things up.
#include <limits>

#include "core/unreachable.hpp"
#include "graph/ops/rules.hpp"
#include "onnx/values.hpp"

namespace lockstep::onnx {
namespace {

namespace attr = graph::attr;

Value write_slice(Values& values, Id id, Layout layout) {
  Writer& out = values.out;
  const Node& node = values.graph[id];
  const int axis = node.get<attr::Slice>().axis;
  const auto bound = [&](bool is_end) {
    return out.integers([=](const Graph& graph) -> Integers {
      return {graph[id].get<attr::Slice>().begin + (is_end ? graph[id].type.shape[axis] : 0)};
    });
  };
  return {out.op("Slice", {values.whole(node.operands[0], layout), bound(false), bound(true),
                           out.constant(axes_in(layout, {axis}))}),
          layout};
}

std::string write_gather(Values& values, Id id) {
  Writer& out = values.out;
  const Node& node = values.graph[id];
  const auto with_sizes = [&](auto read) {
    return [=](const Graph& graph) -> Integers {
      const Node& own = graph[id];
      return read(graph::GatherSizes(own.get<attr::Gather>(), graph[own.operands[0]].type.shape,
                                     graph[own.operands[1]].type.shape));
    };
  };
  using Sizes = const graph::GatherSizes&;
  const std::string table = values.whole(node.operands[0]);
  const std::string last =
      out.op("Squeeze", {out.integers(with_sizes([](Sizes s) { return Integers{s.length - 1}; }))});
  const std::string zero = out.constant(Array::scalar(std::int64_t{0}));
  const std::string indices =
      out.op("Clip", {out.cast(values.whole(node.operands[1]), i64), zero, last});
  const auto [axis, batch_axes] = node.get<attr::Gather>();
  if (batch_axes == 0) return out.op("Gather", {table, indices}, {{"axis", std::int64_t{axis}}});

  const std::string planes = out.reshaped(
      table, with_sizes([](Sizes s) { return Integers{s.batch, s.outer, s.length, s.inner}; }));
  const std::string picks = out.op(
      "Expand",
      {out.reshaped(indices, with_sizes([](Sizes s) { return Integers{s.batch, 1, s.picks, 1}; })),
       out.integers(with_sizes([](Sizes s) { return Integers{1, s.outer, 1, s.inner}; }))});
  return out.reshaped(out.op("GatherElements", {planes, picks}, {{"axis", std::int64_t{2}}}),
                      dims_of(id));
}

}  // namespace

Value write_layout(Values& values, Id id) {
  Writer& out = values.out;
  const Node& node = values.graph[id];
  const Layout layout = values.layout_of(node.operands);
  const auto axis = [&] { return axis_in(layout, node.get<attr::Axis>().axis); };
  switch (static_cast<graph::LayoutOp>(node.op)) {
    case graph::LayoutOp::reshape:
      return {out.reshaped(values.whole(node.operands[0]), dims_of(id))};
    case graph::LayoutOp::transpose:
      return {values.transposed(node.operands[0], node.get<attr::Transpose>().order)};
    case graph::LayoutOp::slice: return write_slice(values, id, layout);
    case graph::LayoutOp::reverse: {
      const std::string back = out.constant(Integers{-1});
      const std::string past_first =
          out.constant(Integers{std::numeric_limits<std::int64_t>::min()});
      return {out.op("Slice", {values.whole(node.operands[0], layout), back, past_first,
                               out.constant(Integers{axis()}), back}),
              layout};
    }
    case graph::LayoutOp::concatenate: {
      std::vector<std::string> parts;
      parts.reserve(node.operands.size());
      for (const Id operand : node.operands) parts.push_back(values.whole(operand, layout));
      return {out.op("Concat", parts, {{"axis", axis()}}), layout};
    }
    case graph::LayoutOp::broadcast: break;
  }
  unreachable();
}

Value write_reduce(Values& values, Id id) {
  Writer& out = values.out;
  const Node& node = values.graph[id];
  const std::vector<int>& axes = node.get<attr::Reduce>().axes;
  Layout layout = values.layout_of(node.operands);
  // The axes that are left must be in our order.
  if (layout != Layout::ours &&
      !std::ranges::is_sorted(axes_in(layout, graph::other_axes(axes, 4)))) {
    layout = Layout::ours;
  }
  const std::string x = values.whole(node.operands[0], layout);
  const std::string placed = out.constant(axes_in(layout, axes));
  const auto reduce = [&](const char* op, const std::string& operand) -> Value {
    return {out.op(op, {operand, placed}, {{"keepdims", std::int64_t{0}}})};
  };
  switch (static_cast<graph::ReduceOp>(node.op)) {
    case graph::ReduceOp::reduce_sum: return reduce("ReduceSum", x);
    case graph::ReduceOp::reduce_max: return reduce("ReduceMax", x);
    case graph::ReduceOp::reduce_min: return reduce("ReduceMin", x);
    case graph::ReduceOp::reduce_deviation:
      return reduce("ReduceSumSquare", out.op("Sub", {x, out.op("ReduceMean", {x, placed})}));
  }
  unreachable();
}

Value write_index(Values& values, Id id) {
  Writer& out = values.out;
  const Node& node = values.graph[id];
  switch (static_cast<graph::IndexOp>(node.op)) {
    case graph::IndexOp::gather: return {write_gather(values, id)};
    case graph::IndexOp::top_k: {
      const std::string k =
          out.integers([id](const Graph& graph) { return Integers{graph[id].type.shape[-1]}; });
      return {out.cast(out.op("TopK", {values.whole(node.operands[0]), k}, {}, 2), i32)};
    }
    case graph::IndexOp::scatter_add: fail_as_gradient(node.op);
  }
  unreachable();
}

}  // namespace lockstep::onnx
