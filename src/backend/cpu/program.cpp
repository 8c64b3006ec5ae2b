#include "backend/cpu/program.hpp"

#include <chrono>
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
    case graph::Family::collective: return make_collective(graph, id);
    default: return make_concatenate(graph, id, threads);
  }
}

/// Kernels only read inputs and constants, but one table holds every address.
std::byte* address_of(const Array& array) { return const_cast<std::byte*>(array.memory().data()); }

}  // namespace

CpuProgram::CpuProgram(Graph graph, const Options& options)
    : graph_(with_updates_detached(std::move(graph))),
      threads_(is_small(graph_) ? 1 : options.threads),
      addresses_(options.transport->local_replicas(), std::vector<std::byte*>(graph_.size())),
      exchanged_(addresses_.size()) {
  const TeamSize team(threads_);
  const Schedule stages = schedule(graph_, options.fuse);
  for (int i = 0; i < std::ssize(stages.stages); ++i) {
    const Stage& stage = stages.stages[i];
    const Op op = graph_[stage.nodes[0]].op;
    if (op == Op::all_reduce || op == Op::all_gather) meetings_.push_back(i);
    Loop loop = stage.is_loop ? build_loop(graph_, stages, i) : Loop();
    const std::size_t ops = loop.instructions.size() + loop.accumulators.size();
    kernels_.push_back(stage.is_loop ? make_loop_kernel(std::move(loop), threads_)
                                     : make_heavy_kernel(graph_, stage.nodes[0], threads_));
    descriptions_.push_back(describe_kernel(graph_, stage, *kernels_.back(), ops));
  }
  meetings_.push_back(kernels_.size());
  plan_ = plan_memory(graph_, kernels_);
  for (Id id = 0; id < graph_.size(); ++id) {
    if (graph_[id].op == Op::parameter) parameters_.push_back(id);
    if (graph_[id].op != Op::constant) continue;
    for (auto& addresses : addresses_) addresses[id] = address_of(*graph_[id].attributes.value);
  }
}

std::int64_t CpuProgram::bytes_per_device() const {
  std::size_t size = plan_.arena_size;
  for (const Type& type : graph_.parameters) size += type.byte_size();
  for (const Id id : graph_.outputs) size += graph_[id].type.byte_size();
  return static_cast<std::int64_t>(size);
}

void CpuProgram::bind(int replica, std::span<const Array> inputs,
                      std::span<Copies* const> variables, std::byte* arena) {
  std::vector<std::byte*>& addresses = addresses_[replica];
  // First, since writing may move a variable whose memory a caller's Array still shares.
  for (const auto& [parameter, value] : plan_.in_place) {
    addresses[value] = (*variables[parameter - graph_.inputs])[replica].mutable_memory().data();
  }
  for (const Id id : parameters_) {
    const std::int64_t number = graph_[id].attributes.number;
    const Type& type = graph_[id].type;
    if (number >= graph_.inputs) {
      addresses[id] = address_of((*variables[number - graph_.inputs])[replica]);
    } else {
      const bool is_cut = replica > 0 && type.shape.rank() > 0;
      addresses[id] = address_of(inputs[number]) + (is_cut ? replica * type.byte_size() : 0);
    }
  }
  for (const auto& [value, offset] : plan_.in_arena) addresses[value] = arena + offset;
}

void CpuProgram::exchange(Id id, Transport& transport) {
  for (std::size_t i = 0; i < addresses_.size(); ++i) exchanged_[i] = addresses_[i][id];
  const Node& node = graph_[id];
  if (node.op == Op::all_reduce) {
    transport.all_reduce(exchanged_, node.type, static_cast<Op>(node.attributes.number));
  } else {
    transport.all_gather(exchanged_, node.type.byte_size() / graph_.replicas);
  }
}

void CpuProgram::run_kernels(std::byte* arena, Transport& transport, Profile* profile) {
  const auto timed = [&](std::size_t kernel, const auto& action) {
    if (profile == nullptr) return action();
    const auto start = std::chrono::steady_clock::now();
    action();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    profile->add(descriptions_[kernel], elapsed.count());
  };
  const TeamSize team(threads_);
  const FlushDenormals flush(threads_);
  std::size_t begin = 0;
  for (const std::size_t meeting : meetings_) {
    const std::size_t end = std::min(meeting + 1, kernels_.size());
    for (int replica = 0; replica < std::ssize(addresses_); ++replica) {
      for (std::size_t i = begin; i < end; ++i) {
        const Memory memory{addresses_[replica].data(),
                            arena + replica * plan_.arena_size + plan_.scratch[i],
                            transport.first_replica() + replica};
        timed(i, [&] { kernels_[i]->run(memory); });
      }
    }
    if (meeting < kernels_.size())
      timed(meeting, [&] { exchange(kernels_[meeting]->writes[0], transport); });
    begin = end;
  }
}

std::vector<Array> CpuProgram::run(std::span<const Array> inputs,
                                   std::span<Copies* const> variables, std::byte* arena,
                                   Transport& transport, Profile* profile) {
  const std::scoped_lock lock(running_);
  const int replicas = static_cast<int>(addresses_.size());
  for (int i = 0; i < replicas; ++i) bind(i, inputs, variables, arena + i * plan_.arena_size);
  run_kernels(arena, transport, profile);
  const auto copy = [&](int replica, Id value, Array& to) {
    const auto memory = to.mutable_memory();
    std::memcpy(memory.data(), addresses_[replica][owner_of(graph_, value)], memory.size());
  };
  std::vector<Array> outputs;
  outputs.reserve(graph_.outputs.size());
  for (const Id id : graph_.outputs) {
    copy(0, id, outputs.emplace_back(graph_[id].type.dtype, graph_[id].type.shape));
  }
  for (const auto& [parameter, value] : plan_.copied) {
    for (int i = 0; i < replicas; ++i) copy(i, value, (*variables[parameter - graph_.inputs])[i]);
  }
  return outputs;
}

}  // namespace lockstep::backend::cpu
