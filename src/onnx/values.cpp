#include "onnx/values.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "strategy/compile.hpp"

namespace lockstep::onnx {
namespace {

const std::vector<int> to_channels_first = {0, 3, 1, 2};
const std::vector<int> from_channels_first = {0, 2, 3, 1};

}  // namespace

std::int64_t axis_in(Layout layout, int axis) {
  return layout == Layout::ours ? axis : from_channels_first[axis];
}

Integers axes_in(Layout layout, const std::vector<int>& axes) {
  Integers placed;
  for (const int axis : axes) placed.push_back(axis_in(layout, axis));
  return placed;
}

Array transposed(const Array& value, const std::vector<int>& order) {
  Integers dims;
  for (const int axis : order) dims.push_back(value.shape()[axis]);
  Graph graph;
  const Id given = graph.add({Op::constant, type_of(value), {}, graph::attr::Constant{value}});
  graph.outputs = {
      graph.add({Op::transpose, {value.dtype(), dims}, {given}, graph::attr::Transpose{order}})};
  return evaluate_on_cpu(graph)[0];
}

void fail_as_gradient(Op op) {
  fail("ONNX has no op for this gradient ({}).", graph::name_of(op),
       Hint("Take no gradient in inference, or export as stablehlo."));
}

Values::Values(const Graph& graph, Writer& out)
    : graph(graph), out(out), is_constant_(graph.size()), layouts_(graph.size(), Layout::ours) {
  for (Id id = 0; id < graph.size(); ++id) {
    is_constant_[id] =
        graph[id].op != Op::parameter && !out.depends_on_batch(dims_of(id)) &&
        std::ranges::all_of(graph[id].operands, [&](Id each) { return is_constant(each); });
  }
}

Array Values::array(Id id) const {
  if (graph[id].op == Op::constant) return graph[id].get<graph::attr::Constant>().value;
  Graph part;
  std::map<Id, Id> new_ids;
  for (const Id each : graph::nodes_between(graph, {}, {id})) {
    Node node = graph[each];
    for (Id& operand : node.operands) operand = new_ids[operand];
    new_ids[each] = part.add(std::move(node));
  }
  part.outputs = {new_ids[id]};
  return evaluate_on_cpu(part)[0];
}

void Values::define(Id id, const Value& value) {
  layouts_[id] = value.layout;
  names_[{id, value.layout}] = value.name;
}

Layout Values::layout_of(const std::vector<Id>& ids) const {
  const auto first = std::ranges::find_if(ids, [&](Id id) { return !is_implicit(id); });
  return first == ids.end() ? Layout::ours : layouts_[*first];
}

std::string Values::whole(Id id, Layout layout) {
  const auto known = names_.find({id, layout});
  return known != names_.end() ? known->second : names_[{id, layout}] = make_whole(id, layout);
}

std::string Values::make_whole(Id id, Layout layout) {
  if (layout == Layout::channels_first) return transposed(id, to_channels_first);
  if (is_constant(id)) return out.constant(array(id));
  if (graph[id].op == Op::broadcast)
    return out.op("Expand", {compact(id, layout), out.integers(dims_of(id))});
  return out.op("Transpose", {whole(id, Layout::channels_first)},
                {{"perm", axes_in(Layout::ours, from_channels_first)}});
}

std::string Values::transposed(Id id, const std::vector<int>& order) {
  if (is_constant(id)) return out.constant(onnx::transposed(array(id), order));
  return out.op("Transpose", {whole(id, layouts_[id])}, {{"perm", axes_in(layouts_[id], order)}});
}

std::string Values::compact(Id id, Layout layout) {
  const Node& node = graph[id];
  if (node.op != Op::broadcast) return whole(id, layout);
  const Id source = node.operands[0];
  const std::vector<int>& axes = node.get<graph::attr::Broadcast>().axes;
  if (axes.empty()) return whole(source);

  // The source's axes, as they follow one another in the layout.
  const Integers places = axes_in(layout, axes);
  std::vector<int> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) { return places[axis]; });
  const std::string ordered =
      std::ranges::is_sorted(order) ? whole(source) : transposed(source, order);
  Integers missing;
  const std::int64_t first = std::ranges::min(places);
  for (std::int64_t axis = first; axis < node.type.shape.rank(); ++axis) {
    if (std::ranges::count(places, axis) == 0) missing.push_back(axis - first);
  }
  return missing.empty() ? ordered : out.op("Unsqueeze", {ordered, out.constant(missing)});
}

}  // namespace lockstep::onnx
