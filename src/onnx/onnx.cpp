// Finds the nodes that a model's outputs need, with composites kept whole, and writes them in
// order.
#include <numeric>

#include "core/unreachable.hpp"
#include "onnx/values.hpp"

namespace lockstep::onnx {
namespace {

using graph::Family;

/// Apart from their sizes, the traces must be of one program.
void require_alike(const Graph& first, const Graph& other) {
  for (Id id = 0; id < first.size(); ++id) {
    const CallSite site(first[id].origin.where);
    if (id == other.size() || first[id].type.shape.rank() != other[id].type.shape.rank())
      fail_to_follow_batch();
    const auto without_sizes = [](Node node) {
      if (node.op != Op::constant) node.type.shape = {};
      if (auto* slice = std::get_if<graph::attr::Slice>(&node.attributes)) slice->begin = 0;
      return graph::fingerprint(node);
    };
    if (without_sizes(first[id]) != without_sizes(other[id])) fail_to_follow_batch();
  }
  if (first.outputs != other.outputs) fail_to_follow_batch();
}

class Translator {
 public:
  explicit Translator(const Export& model)
      : model_(model), graph_(model.graphs[0]), out_(model), values_(graph_, out_) {}

  std::string run() && {
    const std::vector<int> uses = graph::count_uses(graph_);
    std::vector<bool> is_needed(graph_.size(), false);
    for (const Id id : graph_.outputs) is_needed[id] = true;
    std::map<Id, Fusion> plan;
    for (Id id = graph_.size() - 1; id >= 0; --id) {
      if (!is_needed[id] || values_.is_constant(id)) continue;
      std::optional<Fusion> fusion = find_folded_conv(values_, uses, id);
      if (!fusion) fusion = find_composite(id);
      if (!fusion) fusion = {graph_[id].operands, [this, id] { return write(id); }};
      for (const Id input : fusion->inputs) is_needed[input] = true;
      if (!values_.is_implicit(id)) plan[id] = *fusion;
    }
    for (const auto& [id, fusion] : plan) {
      const CallSite site(graph_[id].origin.where);
      values_.define(id, fusion.write());
    }
    std::vector<std::string> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const Id id : graph_.outputs) outputs.push_back(values_.whole(id));
    return std::move(out_).finish(outputs);
  }

 private:
  std::optional<Fusion> find_composite(Id id) {
    if (values_.is_implicit(id)) return std::nullopt;
    const auto find = [&](const char* name) { return graph::find_composite(graph_, name, id); };
    const auto epsilon = [](const graph::Composite& norm) -> Attributes {
      return {{"epsilon", static_cast<float>(norm.settings["epsilon"])}};
    };
    if (const auto* gelu = find("lockstep.gelu")) return as_op("Gelu", *gelu, {}, std::nullopt);
    if (const auto* norm = find("lockstep.layer_norm"))
      return as_op("LayerNormalization", *norm, epsilon(*norm));
    if (const auto* norm = find("lockstep.batch_norm");
        norm != nullptr && graph_[id].type.shape.rank() == 4) {
      return as_op("BatchNormalization", *norm, epsilon(*norm), Layout::channels_first);
    }
    for (const auto& [name, op] :
         {std::pair{"lockstep.softmax", "Softmax"}, {"lockstep.log_softmax", "LogSoftmax"}}) {
      if (const auto* softmax = find(name)) {
        return as_op(op, *softmax,
                     {{"axis", static_cast<std::int64_t>(softmax->settings["axis"])}});
      }
    }
    return std::nullopt;
  }

  /// `layout` is that of the first input and of the result; without one, either will do.
  Fusion as_op(const std::string& type, const graph::Composite& composite,
               const Attributes& attributes, std::optional<Layout> layout = Layout::ours) {
    return {composite.inputs, [=, this, inputs = composite.inputs]() -> Value {
              const Layout own = layout.value_or(values_.layout_of(inputs));
              std::vector<std::string> names;
              names.reserve(inputs.size());
              for (const Id input : inputs)
                names.push_back(values_.whole(input, names.empty() ? own : Layout::ours));
              return {out_.op(type, names, attributes), own};
            }};
  }

  Value write(Id id) {
    const Node& node = graph_[id];
    switch (graph::family_of(node.op)) {
      case Family::source: return node.op == Op::iota ? write_iota(id) : write_input(id);
      case Family::elementwise: return write_elementwise(values_, id);
      case Family::layout: return write_layout(values_, id);
      case Family::reduce: return write_reduce(values_, id);
      case Family::matmul: return {out_.op("MatMul", {factor(node, 0), factor(node, 1)})};
      case Family::conv:
      case Family::pool: return write_window(values_, id);
      case Family::index: return write_index(values_, id);
      case Family::collective: break;
    }
    unreachable();
  }

  std::string factor(const Node& product, int side) {
    const Id id = product.operands[side];
    if (!product.get<graph::attr::Matmul>().transposed[side]) return values_.whole(id);
    std::vector<int> order(graph_[id].type.shape.rank());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order.back(), order[order.size() - 2]);
    return values_.transposed(id, order);
  }

  /// Images for a convolution are turned at once: scaling three channels that lie last is slow.
  Value write_input(Id id) {
    Value given{model_.inputs[graph_[id].get<graph::attr::Parameter>().index]};
    if (graph_[id].type.shape.rank() != 4 ||
        std::ranges::count(graph_.nodes, Op::conv, &Node::op) == 0)
      return given;
    values_.define(id, given);
    return {values_.whole(id, Layout::channels_first), Layout::channels_first};
  }

  Value write_iota(Id id) {
    const int axis = graph_[id].get<graph::attr::Axis>().axis;
    const std::string count =
        out_.integers([=](const Graph& graph) { return Integers{graph[id].type.shape[axis]}; });
    const auto number = [&](std::int64_t value) { return out_.constant(Array::scalar(value)); };
    const std::string positions =
        out_.op("Range", {number(0), out_.op("Squeeze", {count}), number(1)});
    Integers line(graph_[id].type.shape.rank(), 1);
    line[axis] = -1;
    const std::string placed = out_.op("Reshape", {out_.cast(positions, i32), out_.constant(line)});
    return {out_.op("Expand", {placed, out_.integers(dims_of(id))})};
  }

  const Export& model_;
  const Graph& graph_;
  Writer out_;
  Values values_;
};

}  // namespace

std::string encode(const Export& model) {
  for (const Graph& other : std::span(model.graphs).subspan(1))
    require_alike(model.graphs[0], other);
  return Translator(model).run();
}

}  // namespace lockstep::onnx
