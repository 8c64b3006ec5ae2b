#include "backend/cpu/profile.hpp"

#include <algorithm>
#include <numeric>

#include "backend/cpu/conv/conv.hpp"

namespace lockstep::backend::cpu {
namespace {

using graph::Family;

double flops_of(const Graph& graph, Id id) {
  const Node& node = graph[id];
  const auto elements = [](const Shape& shape) { return static_cast<double>(shape.elements()); };
  if (graph::family_of(node.op) == Family::conv) {
    const Conv conv(graph, id);
    return 2 * elements(conv.output) * elements(conv.kernel.with(3, 1));
  }
  if (node.op != Op::matmul) return 0;
  return 2 * elements(graph[node.operands[0]].type.shape) *
         static_cast<double>(node.type.shape[-1]);
}

}  // namespace

ProfileRow describe_kernel(const Stages& stages, int number, const Kernel& kernel) {
  const Graph& graph = stages.graph;
  const Stage& stage = stages[number];
  const std::size_t ops_in_loop =
      stages.loop(number).instructions.size() + stages.loop(number).accumulators.size();
  // A loop may hold the work of several layers, and goes to the first of them.
  const Node& node = graph[stage.nodes[0]];
  ProfileRow row{.layer = node.origin.layer ? *node.origin.layer : "",
                 .op = stage.is_loop ? "fused loop" : std::string(graph::name_of(node.op)),
                 .backward = node.origin.backward};
  row.flops = stage.is_loop ? static_cast<double>(ops_in_loop * stage.shape.elements())
                            : flops_of(graph, stage.nodes[0]);
  for (const std::vector<Id>* values : {&kernel.reads, &kernel.writes}) {
    for (const Id id : *values) row.bytes += static_cast<double>(graph[id].type.byte_size());
  }
  return row;
}

void Profile::add(const std::vector<ProfileRow>& stages, const std::vector<double>& shares,
                  double seconds) {
  const std::scoped_lock lock(adding_);
  if (stages.size() == 1) return add(stages[0], seconds);
  const double total = std::reduce(shares.begin(), shares.end());
  for (std::size_t i = 0; i < stages.size(); ++i) {
    // The thread that times the stages may have come too late for any band.
    add(stages[i],
        total > 0 ? seconds * shares[i] / total : seconds / static_cast<double>(stages.size()));
  }
}

void Profile::add(const ProfileRow& kernel, double seconds) {
  const auto [entry, is_new] =
      rows_.try_emplace({kernel.layer, kernel.op, kernel.backward}, kernel);
  ProfileRow& total = entry->second;
  total.seconds += seconds;
  if (is_new) return;
  total.flops += kernel.flops;
  total.bytes += kernel.bytes;
}

std::vector<ProfileRow> Profile::rows() const {
  std::vector<ProfileRow> all;
  all.reserve(rows_.size());
  for (const auto& [key, row] : rows_) all.push_back(row);
  std::ranges::sort(all, std::greater(), &ProfileRow::seconds);
  return all;
}

}  // namespace lockstep::backend::cpu
