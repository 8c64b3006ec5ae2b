#include "backend/cpu/program.hpp"

#include <cstring>

#include "backend/cpu/loop/loop.hpp"
#include "backend/cpu/team.hpp"

namespace lockstep::backend::cpu {
namespace {

/// An update that is another variable's old value gets a copy of its own, since that variable may
/// be written too.
Graph with_updates_detached(Graph graph) {
  for (auto& update : graph.updates) {
    if (graph[owner_of(graph, update.value)].op != Op::parameter) continue;
    update.value = graph.add({Op::convert, graph[update.value].type, {update.value}});
  }
  return graph;
}

bool is_small(const Graph& graph) {
  return std::ranges::all_of(graph.nodes, [](const Node& node) {
    return node.type.shape.elements() < least_shared_work / 8;
  });
}

std::unique_ptr<Kernel> make_heavy_kernel(const Graph& graph, Id id, int threads) {
  switch (graph::family_of(graph[id].op)) {
    case graph::Family::matmul: return make_matmul(graph, id);
    case graph::Family::conv: return make_conv(graph, id, threads);
    case graph::Family::pool: return make_pool(graph, id, threads);
    default: return make_concatenate(graph, id, threads);
  }
}

/// Kernels only read inputs and constants, but one table holds every address.
std::byte* address_of(const Array& array) { return const_cast<std::byte*>(array.memory().data()); }

}  // namespace

CpuProgram::CpuProgram(Graph graph, const Options& options)
    : graph_(with_updates_detached(std::move(graph))),
      threads_(is_small(graph_) ? 1 : options.threads),
      addresses_(graph_.size(), nullptr) {
  const TeamSize team(threads_);
  const Schedule stages = schedule(graph_, options.fuse);
  for (int i = 0; i < std::ssize(stages.stages); ++i) {
    const Stage& stage = stages.stages[i];
    kernels_.push_back(stage.is_loop ? make_loop_kernel(build_loop(graph_, stages, i), threads_)
                                     : make_heavy_kernel(graph_, stage.nodes[0], threads_));
  }
  plan_ = plan_memory(graph_, kernels_);
  for (Id id = 0; id < graph_.size(); ++id) {
    if (graph_[id].op == Op::parameter) parameters_.push_back(id);
    if (graph_[id].op == Op::constant) addresses_[id] = address_of(*graph_[id].attributes.value);
  }
}

void CpuProgram::bind(std::span<const Array> inputs, std::span<Array* const> variables,
                      std::byte* arena) {
  // First, since writing may move a variable whose memory a caller's Array still shares.
  for (const auto& [parameter, value] : plan_.in_place) {
    addresses_[value] = variables[parameter - graph_.inputs]->mutable_memory().data();
  }
  for (const Id id : parameters_) {
    const std::int64_t number = graph_[id].attributes.number;
    addresses_[id] =
        address_of(number < graph_.inputs ? inputs[number] : *variables[number - graph_.inputs]);
  }
  for (const auto& [value, offset] : plan_.in_arena) addresses_[value] = arena + offset;
}

std::vector<Array> CpuProgram::run(std::span<const Array> inputs, std::span<Array* const> variables,
                                   std::byte* arena) {
  const std::scoped_lock lock(running_);
  bind(inputs, variables, arena);
  {
    const TeamSize team(threads_);
    const FlushDenormals flush(threads_);
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      kernels_[i]->run({addresses_.data(), arena + plan_.scratch[i]});
    }
  }
  const auto copy = [&](Id value, Array& to) {
    const auto memory = to.mutable_memory();
    std::memcpy(memory.data(), addresses_[owner_of(graph_, value)], memory.size());
  };
  std::vector<Array> outputs;
  outputs.reserve(graph_.outputs.size());
  for (const Id id : graph_.outputs) {
    copy(id, outputs.emplace_back(graph_[id].type.dtype, graph_[id].type.shape));
  }
  for (const auto& [parameter, value] : plan_.copied) {
    copy(value, *variables[parameter - graph_.inputs]);
  }
  return outputs;
}

}  // namespace lockstep::backend::cpu
