#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/call_site.hpp"
#include "core/types.hpp"
#include "graph/attributes.hpp"
#include "graph/op.hpp"

namespace lockstep::graph {

/// A node's position in its graph. Operands always come before their users.
using Id = int;

/// Where a node came from. Gradients and rewrites keep that of the node that they derive from.
struct Origin {
  SourceLine where{};
  std::shared_ptr<const std::string> layer{};
  /// Whether the node is part of the gradient of what was written there.
  bool backward = false;
};

struct Node {
  /// The attributes, as the type that the op has. Asking for another type throws.
  template <class T>
  [[nodiscard]] const T& get() const {
    return std::get<T>(attributes);
  }

  Op op = Op::constant;
  Type type{};
  std::vector<Id> operands{};
  Attributes attributes{};
  Origin origin{};
  /// In exact mode, marks a product that sums over the rows of several shards. It must add the
  /// shards' own results in pairs, then those sums in pairs, and so on.
  bool sums_shards = false;
};

/// A mark on some nodes: `outputs` are the function that `name` and `settings` stand for, of
/// `inputs` alone. The nodes between them are ordinary ones, and other nodes may read them too.
struct Composite {
  std::string name;
  Named<double> settings;
  std::vector<Id> inputs;
  std::vector<Id> outputs;
};

/// How exact mode has cut the batch: see passes/exact_sums.hpp. All are 0 outside that mode.
struct Shards {
  /// Both are powers of two.
  int in_all = 0;
  int per_replica = 0;
  /// The examples in one.
  std::int64_t rows = 0;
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
  /// Whether a node is a parameter that the host feeds, and not a variable.
  [[nodiscard]] bool is_input(const Node& node) const {
    return node.op == Op::parameter && node.get<attr::Parameter>().index < inputs;
  }

  [[nodiscard]] bool is_exact() const { return shards.in_all > 0; }

  /// A deque, so that references to nodes survive `add`.
  std::deque<Node> nodes;
  std::vector<Type> parameters;
  int inputs = 0;
  std::vector<Id> outputs;
  std::vector<Update> updates;
  /// How many replicas run it side by side. Above 1, shapes are those of one replica's shard.
  int replicas = 1;
  /// In the order in which they were marked, so each comes after any that lie inside it.
  std::vector<Composite> composites;
  Shards shards{};
};

/// The outputs, then the updates' values.
std::vector<Id> results_of(const Graph& graph);

/// For each node, how often it is an operand or a result.
std::vector<int> count_uses(const Graph& graph);

/// The nodes that `outputs` are computed from, themselves included, short of `inputs`, in the order
/// of the graph. If `follows` is given, the search also stops short of each node that it refuses.
std::vector<Id> nodes_between(const Graph& graph, const std::vector<Id>& inputs,
                              std::vector<Id> outputs, const std::function<bool(Id)>& follows = {});

/// The last composite of this name that has a node among its outputs, or null.
const Composite* find_composite(const Graph& graph, std::string_view name, Id output);

/// Points a graph's results and composites at new nodes, after a pass has rebuilt it. A composite
/// is dropped if one of its inputs or outputs is gone, which an id of -1 says.
void renumber_results(Graph& graph, const std::vector<Id>& new_ids);

/// A graph with the same parameters, results and composites, and no nodes yet.
Graph without_nodes(const Graph& graph);

/// Bytes that are equal exactly when two nodes compute the same value. Origins and composites do
/// not count.
std::string fingerprint(const Node& node);
std::string fingerprint(const Graph& graph);

/// One line a node, for debugging.
std::string to_text(const Graph& graph);

}  // namespace lockstep::graph
