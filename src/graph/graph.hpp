#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/call_site.hpp"
#include "core/types.hpp"
#include "graph/op.hpp"
#include "lockstep/window.hpp"

namespace lockstep::graph {

/// A node's position in its graph. Operands always come before their users.
using Id = int;

/// The geometry of a convolution or a pooling, with `same` padding worked out.
struct Window {
  Extent size = 0;
  Extent stride = 1;
  Extent dilation = 1;
  Padding padding = 0;
  std::int64_t groups = 1;
};

/// What an op needs besides its operands and its result's type.
struct Attributes {
  std::vector<int> axes{};
  std::int64_t number = 0;
  std::optional<Window> window{};
  std::optional<Array> value{};
};

/// Where a node came from. Gradients and rewrites keep that of the node that they derive from.
struct Origin {
  SourceLine where{};
  std::shared_ptr<const std::string> layer{};
  /// Whether the node is part of the gradient of what was written there.
  bool backward = false;
};

struct Node {
  Op op = Op::constant;
  Type type{};
  std::vector<Id> operands{};
  Attributes attributes{};
  Origin origin{};
};

/// A step as a pure function. Parameters are the host's inputs followed by the variables.
struct Graph {
  /// A variable's value once the step has run.
  struct Update {
    int parameter;
    Id value;
  };

  Id add(Node node) {
    nodes.push_back(std::move(node));
    return size() - 1;
  }
  const Node& operator[](Id id) const { return nodes[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }

  /// A deque, so that references to nodes survive `add`.
  std::deque<Node> nodes;
  std::vector<Type> parameters;
  int inputs = 0;
  std::vector<Id> outputs;
  std::vector<Update> updates;
  /// How many replicas run it side by side. Above 1, shapes are those of one replica's part.
  int replicas = 1;
};

/// The outputs, then the updates' values.
std::vector<Id> results_of(const Graph& graph);

/// For each node, how often it is an operand or a result.
std::vector<int> count_uses(const Graph& graph);

/// Points a graph's results at new nodes, after a pass has rebuilt it.
void renumber_results(Graph& graph, const std::vector<Id>& new_ids);

/// A graph with the same parameters and results, and no nodes yet.
Graph without_nodes(const Graph& graph);

/// Bytes that are equal exactly when two nodes compute the same value. Origins do not count.
std::string fingerprint(const Node& node);
std::string fingerprint(const Graph& graph);

/// One line a node, for debugging.
std::string to_text(const Graph& graph);

}  // namespace lockstep::graph
