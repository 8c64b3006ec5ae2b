// A graph as text, for people.
#include <fmt/format.h>

#include "core/unreachable.hpp"
#include "graph/graph.hpp"

namespace lockstep::graph {
namespace {

std::string listed(std::string_view name, const std::vector<int>& numbers) {
  return fmt::format(" {}=[{}]", name, fmt::join(numbers, ", "));
}

std::string text_of(attr::None /*none*/) { return {}; }
std::string text_of(attr::Parameter parameter) { return fmt::format(" {}", parameter.index); }
std::string text_of(attr::Axis along) { return fmt::format(" axis={}", along.axis); }
std::string text_of(attr::Shift shift) { return fmt::format(" bits={}", shift.bits); }
std::string text_of(const attr::Broadcast& broadcast) { return listed("axes", broadcast.axes); }
std::string text_of(const attr::Transpose& transpose) { return listed("order", transpose.order); }
std::string text_of(const attr::Reduce& reduce) { return listed("axes", reduce.axes); }

std::string text_of(const attr::Constant& constant) {
  const Array& value = constant.value;
  return fmt::format(" {:.9g}{}", value.at(0), value.elements() > 1 ? ", ..." : "");
}

std::string text_of(const attr::Slice& slice) {
  return fmt::format(" axis={} begin={}", slice.axis, slice.begin);
}

std::string text_of(attr::Matmul matmul) {
  return fmt::format("{}{}", matmul.transposed[0] ? " transpose_a" : "",
                     matmul.transposed[1] ? " transpose_b" : "");
}

std::string text_of(attr::Gather gather) {
  return fmt::format(" axis={} batch_axes={}", gather.axis, gather.batch_axes);
}

std::string text_of(attr::AllReduce all_reduce) {
  switch (all_reduce.reduction) {
    case Reduction::sum: return " sum";
    case Reduction::max: return " max";
    case Reduction::min: return " min";
  }
  unreachable();
}

std::string text_of(const Window& window) {
  const auto& [size, stride, dilation, padding, groups] = window;
  return fmt::format(" size={}x{} stride={}x{} dilation={}x{} padding=[{}, {}, {}, {}] groups={}",
                     size.height, size.width, stride.height, stride.width, dilation.height,
                     dilation.width, padding.top, padding.bottom, padding.left, padding.right,
                     groups);
}

std::string names_of(const std::vector<Id>& ids) {
  std::string text;
  for (const Id id : ids) text += fmt::format(" %{}", id);
  return text;
}

}  // namespace

std::string to_text(const Graph& graph) {
  std::string text;
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    text += fmt::format(
        "%{} = {} {}{}{}\n", id, to_string(node.type), name_of(node.op), names_of(node.operands),
        std::visit([](const auto& each) { return text_of(each); }, node.attributes));
  }
  for (const Composite& composite : graph.composites) {
    text += fmt::format("composite {}{} ->{}", composite.name, names_of(composite.inputs),
                        names_of(composite.outputs));
    for (const auto& [name, value] : composite.settings) text += fmt::format(" {}={}", name, value);
    text += '\n';
  }
  for (const Id output : graph.outputs) text += fmt::format("output %{}\n", output);
  for (const auto& update : graph.updates) {
    text += fmt::format("parameter {} becomes %{}\n", update.parameter, update.value);
  }
  return text;
}

}  // namespace lockstep::graph
