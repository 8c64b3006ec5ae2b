// An all-reduce is urgent if work on a replica's own rows waits for it, as for BatchNorm's moments.
// Those go together as soon as one is needed. The rest, which are gradients and metrics, go at the
// end. Work that is the same on all replicas waits with the all-reduces that it depends on.
#include <algorithm>
#include <array>
#include <map>

#include "graph/ops/rules.hpp"
#include "graph/passes/simplify.hpp"
#include "graph/passes/split.hpp"

namespace lockstep::graph {
namespace {

/// Large enough that latency does not count, and small beside the gradients that are copied to it.
constexpr std::size_t bucket_bytes = std::size_t{32} << 20;

class Combiner {
 public:
  Combiner(const Graph& graph, Trace& trace)
      : graph_(graph),
        trace_(trace),
        waits_(graph.size(), false),
        urgent_(graph.size(), false),
        made_(graph.size()) {
    std::vector<bool> varies(graph.size(), false);
    for (Id id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      const auto any_operand = [&](const std::vector<bool>& flags) {
        return std::ranges::any_of(node.operands, [&](Id operand) { return flags[operand]; });
      };
      const bool is_sharded_input = graph.is_input(node) && node.type.shape.rank() > 0;
      varies[id] = node.op != Op::all_reduce && node.op != Op::all_gather &&
                   (is_sharded_input || node.op == Op::replica_id || node.op == Op::local_shard ||
                    any_operand(varies));
      waits_[id] = node.op == Op::all_reduce || (!varies[id] && any_operand(waits_));
    }
    for (Id id = graph.size() - 1; id >= 0; --id) {
      if (!varies[id] && !urgent_[id]) continue;
      for (const Id operand : graph[id].operands) urgent_[operand] = true;
    }
  }

  void run() {
    for (Id id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op == Op::all_reduce) {
        make(graph_[id].operands[0]);
        pending_[urgent_[id] ? 1 : 0].push_back(id);
      } else if (!waits_[id]) {
        make(id);
      }
    }
    for (Id id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op != Op::all_reduce) make(id);
    }
    std::vector<Id> new_ids(graph_.size(), -1);
    for (const Id id : results_of(graph_)) new_ids[id] = trace_.id_of(make(id));
    renumber_results(trace_.graph, new_ids);
  }

 private:
  /// Where an all-reduce's elements lie in its bucket's result.
  struct Slot {
    Tensor bucket;
    std::int64_t offset;
  };

  Tensor make(Id id) {
    if (made_[id].defined()) return made_[id];
    const Node& node = graph_[id];
    if (node.op == Op::all_reduce) {
      if (!slots_.contains(id)) send(std::exchange(pending_[urgent_[id] ? 1 : 0], {}));
      const Trace::From from(node.origin);
      const auto& [bucket, offset] = slots_.at(id);
      const Shape& shape = node.type.shape;
      return made_[id] = reshape(slice(bucket, 0, offset, offset + shape.elements()), shape);
    }
    Node copy = node;
    for (Id& operand : copy.operands) operand = trace_.id_of(make(operand));
    return made_[id] = trace_.tensor(trace_.graph.add(std::move(copy)));
  }

  void send(const std::vector<Id>& ids) {
    std::map<std::pair<Reduction, DType>, std::vector<Id>> kinds;
    for (const Id id : ids) {
      kinds[{graph_[id].get<attr::AllReduce>().reduction, graph_[id].type.dtype}].push_back(id);
    }
    for (const auto& [kind, members] : kinds) {
      for (auto first = members.begin(); first != members.end();) {
        auto last = first;
        for (std::size_t size = 0; last != members.end() && size < bucket_bytes; ++last) {
          size += graph_[*last].type.byte_size();
        }
        send_bucket({first, last}, kind.first);
        first = last;
      }
    }
  }

  void send_bucket(std::span<const Id> members, Reduction reduction) {
    const Trace::From from(graph_[members[0]].origin);
    std::vector<Tensor> parts;
    for (const Id id : members) parts.push_back(reshape(make(graph_[id].operands[0]), {-1}));
    const Tensor bucket = all_reduce(concatenate(parts, 0), reduction);
    std::int64_t offset = 0;
    for (const Id id : members) {
      slots_[id] = {bucket, offset};
      offset += graph_[id].type.shape.elements();
    }
  }

  const Graph& graph_;
  Trace& trace_;
  std::vector<bool> waits_;
  std::vector<bool> urgent_;
  std::vector<Tensor> made_;
  /// All-reduces whose operands are ready: those for the end, and the urgent ones.
  std::array<std::vector<Id>, 2> pending_;
  std::map<Id, Slot> slots_;
};

}  // namespace

Graph combine_all_reduces(const Graph& graph) {
  const auto trace = std::make_shared<Trace>();
  const Trace::Activation activation(*trace);
  trace->graph = without_nodes(graph);
  Combiner(graph, *trace).run();
  return simplify(trace->graph);
}

}  // namespace lockstep::graph
