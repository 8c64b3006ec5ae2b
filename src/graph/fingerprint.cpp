// A graph as bytes, by which repeated nodes and compiled programs are found.
#include <type_traits>

#include "graph/graph.hpp"

namespace lockstep::graph {
namespace {

/// A type with padding or pointers needs an overload of its own.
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

void append(std::string& /*bytes*/, attr::None /*none*/) {}
void append(std::string& bytes, const attr::Broadcast& broadcast) { append(bytes, broadcast.axes); }
void append(std::string& bytes, const attr::Transpose& transpose) {
  append(bytes, transpose.order);
}
void append(std::string& bytes, const attr::Reduce& reduce) { append(bytes, reduce.axes); }

void append(std::string& bytes, const attr::Slice& slice) {
  append(bytes, slice.axis);
  append(bytes, slice.begin);
}

void append(std::string& bytes, const attr::Constant& constant) {
  const auto memory = constant.value.memory();
  bytes.append(reinterpret_cast<const char*>(memory.data()), memory.size());
}

}  // namespace

std::string fingerprint(const Node& node) {
  std::string bytes;
  append(bytes, node.op);
  append(bytes, node.type);
  append(bytes, node.operands);
  append(bytes, node.sums_shards);
  std::visit([&](const auto& attributes) { append(bytes, attributes); }, node.attributes);
  return bytes;
}

std::string fingerprint(const Graph& graph) {
  std::string bytes;
  append(bytes, graph.replicas);
  append(bytes, graph.shards);
  append(bytes, graph.inputs);
  append(bytes, graph.outputs);
  append(bytes, graph.updates);
  append(bytes, static_cast<int>(graph.parameters.size()));
  for (const Type& type : graph.parameters) append(bytes, type);
  for (const Node& node : graph.nodes) bytes += fingerprint(node);
  return bytes;
}

}  // namespace lockstep::graph
