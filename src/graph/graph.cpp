#include "graph/graph.hpp"

#include <array>
#include <type_traits>

#include "core/fail.hpp"

namespace lockstep::graph {
namespace {

struct OpInfo {
  std::string_view name;
  Family family;
};

#define LOCKSTEP_OP_INFO(name, family) OpInfo{#name, Family::family},
constexpr std::array op_table = {LOCKSTEP_OPS(LOCKSTEP_OP_INFO)};
#undef LOCKSTEP_OP_INFO

template <class T>
  requires std::has_unique_object_representations_v<T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
void append(std::string& bytes, const std::vector<T>& values) {
  append(bytes, static_cast<int>(values.size()));
  for (const T& value : values) append(bytes, value);
}

void append(std::string& bytes, const Type& type) {
  append(bytes, type.dtype);
  append(bytes, type.shape.dims());
}

}  // namespace

std::string_view name_of(Op op) { return op_table[static_cast<std::size_t>(op)].name; }

Family family_of(Op op) { return op_table[static_cast<std::size_t>(op)].family; }

std::vector<Id> results_of(const Graph& graph) {
  std::vector<Id> results = graph.outputs;
  for (const auto& update : graph.updates) results.push_back(update.value);
  return results;
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.size(), 0);
  for (const Node& node : graph.nodes) {
    for (const Id operand : node.operands) ++uses[operand];
  }
  for (const Id id : results_of(graph)) ++uses[id];
  return uses;
}

void renumber_results(Graph& graph, const std::vector<Id>& new_ids) {
  for (Id& output : graph.outputs) output = new_ids[output];
  for (auto& update : graph.updates) update.value = new_ids[update.value];
}

Graph without_nodes(const Graph& graph) {
  return {{}, graph.parameters, graph.inputs, graph.outputs, graph.updates, graph.replicas};
}

std::string fingerprint(const Node& node) {
  std::string bytes;
  append(bytes, node.op);
  append(bytes, node.type);
  append(bytes, node.operands);
  append(bytes, node.attributes.axes);
  append(bytes, node.attributes.number);
  if (node.attributes.window) append(bytes, *node.attributes.window);
  if (node.attributes.value) {
    const auto memory = node.attributes.value->memory();
    bytes.append(reinterpret_cast<const char*>(memory.data()), memory.size());
  }
  return bytes;
}

std::string fingerprint(const Graph& graph) {
  std::string bytes;
  append(bytes, graph.replicas);
  append(bytes, graph.inputs);
  append(bytes, graph.outputs);
  append(bytes, graph.updates);
  append(bytes, static_cast<int>(graph.parameters.size()));
  for (const Type& type : graph.parameters) append(bytes, type);
  for (const Node& node : graph.nodes) bytes += fingerprint(node);
  return bytes;
}

std::string to_text(const Graph& graph) {
  std::string text;
  for (Id id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    text += fmt::format("%{} = {} {}", id, to_string(node.type), name_of(node.op));
    for (const Id operand : node.operands) text += fmt::format(" %{}", operand);
    for (const int axis : node.attributes.axes) text += fmt::format(" axis={}", axis);
    if (node.attributes.number != 0) text += fmt::format(" number={}", node.attributes.number);
    if (node.attributes.value) text += fmt::format(" first={}", node.attributes.value->at(0));
    text += '\n';
  }
  for (const Id output : graph.outputs) text += fmt::format("output %{}\n", output);
  for (const auto& update : graph.updates) {
    text += fmt::format("parameter {} becomes %{}\n", update.parameter, update.value);
  }
  return text;
}

}  // namespace lockstep::graph
