#include "backend/cpu/program.hpp"

#include <atomic>
#include <chrono>
#include <cstring>

#include "backend/cpu/bands/bands.hpp"
#include "backend/cpu/bf16_storage.hpp"
#include "backend/cpu/early_updates.hpp"
#include "backend/cpu/float_mode.hpp"
#include "backend/cpu/long_rows.hpp"
#include "backend/cpu/recompute.hpp"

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
    return node.type.shape.elements() < least_shared_work / 4;
  });
}

Graph prepared(Graph graph, const Options& options) {
  if (options.precision == MatrixPrecision::bf16) graph = with_bf16_storage(graph);
  if (options.fuse)
    graph = recompute_in_backward_pass(with_long_rows(graph), options.bands.large_value);
  return with_updates_detached(std::move(graph));
}

/// For each node, whether it is a result, or is read by a chain other than the one that makes it.
std::vector<bool> find_shared_values(const Graph& graph, const std::vector<Chain>& chains,
                                     const Kernels& kernels) {
  std::vector<bool> is_shared(graph.size(), false);
  std::vector<const Chain*> makers(graph.size(), nullptr);
  for (const Chain& chain : chains) {
    for (const int stage : chain.stages) {
      for (const Id id : kernels[stage]->writes) makers[id] = &chain;
      for (const Id id : kernels[stage]->reads)
        is_shared[id] = is_shared[id] || makers[id] != &chain;
    }
  }
  for (const Id id : graph::results_of(graph)) is_shared[owner_of(graph, id)] = true;
  return is_shared;
}

/// Kernels only read inputs and constants, but one table holds every address.
std::byte* address_of(const Array& array) { return const_cast<std::byte*>(array.memory().data()); }

std::uint64_t next_version() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

CpuProgram::Copies::Copies(int replicas, const Array& value)
    : values(replicas, value), version(next_version()) {}

CpuProgram::CpuProgram(Graph graph, const Options& options)
    : graph_(prepared(std::move(graph), options)),
      teams_(
          teams_for(options.transport->local_replicas(), is_small(graph_) ? 1 : options.threads)),
      version_(next_version()) {
  make_kernels(options);
  plan_ = plan_memory(graph_, kernels_);
  place_packed_weights();
  for (Id id = 0; id < graph_.size(); ++id) {
    if (graph_[id].op == Op::parameter)
      parameters_.emplace_back(id, graph_[id].get<attr::Parameter>().index);
    if (graph_[id].op == Op::constant)
      constants_.emplace_back(id, address_of(graph_[id].get<attr::Constant>().value));
  }
}

void CpuProgram::make_kernels(const Options& options) {
  const Stages stages(graph_, options);
  Kernels whole;
  std::vector<Chain> chains;
  for (int i = 0; i < stages.size(); ++i) {
    whole.push_back(stages.kernel(i, teams_.size));
    chains.push_back({.stages = {i}});
  }
  if (options.fuse || graph_.is_exact()) {
    chains =
        with_early_updates(stages, whole, find_chains(stages, whole, teams_.size, options.bands),
                           options.bands.large_value);
  }
  const std::vector<bool> is_shared = find_shared_values(graph_, chains, whole);
  for (const Chain& chain : chains) {
    std::vector<ProfileRow>& rows = descriptions_.emplace_back();
    for (const int i : chain.stages) rows.push_back(describe_kernel(stages, i, *whole[i]));
    const int first = chain.stages[0];
    if (stages.op(first) == Op::all_reduce || stages.op(first) == Op::all_gather) {
      barriers_.push_back(kernels_.size());
    }
    kernels_.push_back(chain.band > 0 ? make_band_kernel(stages, chain, is_shared, teams_.size)
                                      : std::move(whole[first]));
  }
  barriers_.push_back(kernels_.size());
}

void CpuProgram::place_packed_weights() {
  std::vector<bool> changes(graph_.parameters.size(), false);
  std::fill_n(changes.begin(), graph_.inputs, true);
  for (const auto& update : graph_.updates) changes[update.parameter] = true;
  const auto parameter_of = [&](Id id) { return graph_[id].get<attr::Parameter>().index; };
  const auto is_steady = [&](Id id) {
    return graph_[id].op == Op::parameter && !changes[parameter_of(id)];
  };
  for (const auto& kernel : kernels_) {
    packed_at_.emplace_back();
    if (kernel->packed_size == 0 || !std::ranges::all_of(kernel->weights, is_steady)) continue;
    for (const Id id : kernel->weights)
      packed_variables_.push_back(parameter_of(id) - graph_.inputs);
    packed_at_.back() = arena_size();
    packed_size_ += aligned(kernel->packed_size);
  }
}

Memory CpuProgram::memory_for(std::size_t kernel, int replica, const Frame& frame) const {
  std::byte* const arena = frame.arena + replica * arena_size();
  return {.values = frame.addresses[replica].data(),
          .scratch = arena + plan_.arena.scratch[kernel],
          .packed = packed_at_[kernel] ? arena + *packed_at_[kernel] : nullptr};
}

void CpuProgram::pack_weights(std::span<Copies* const> variables, Frame& frame) const {
  bool is_fresh = frame.packed.size() == 1 + packed_variables_.size();
  frame.packed.resize(1 + packed_variables_.size());
  for (std::size_t i = 0; i < frame.packed.size(); ++i) {
    const std::uint64_t version = i == 0 ? version_ : variables[packed_variables_[i - 1]]->version;
    is_fresh = std::exchange(frame.packed[i], version) == version && is_fresh;
  }
  if (is_fresh) return;
  for (int replica = 0; replica < std::ssize(frame.addresses); ++replica) {
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      if (packed_at_[i])
        kernels_[i]->pack(memory_for(i, replica, frame), teams_.count * teams_.size);
    }
  }
}

std::int64_t CpuProgram::bytes_per_device() const {
  std::size_t size = arena_size();
  for (const Type& type : graph_.parameters) size += type.byte_size();
  for (const Id id : graph_.outputs) size += graph_[id].type.byte_size();
  return static_cast<std::int64_t>(size);
}

void CpuProgram::bind(int replica, std::span<const Array> inputs,
                      std::span<Copies* const> variables, Frame& frame) const {
  std::vector<std::byte*>& addresses = frame.addresses[replica];
  if (std::ssize(addresses) < graph_.size()) addresses.resize(graph_.size());
  for (const auto& [id, address] : constants_) addresses[id] = address;
  // First, since writing may move a variable whose memory a caller's Array still shares.
  for (const auto& [parameter, value] : plan_.in_place) {
    addresses[value] = (*variables[parameter - graph_.inputs])[replica].mutable_memory().data();
  }
  for (const auto& [id, number] : parameters_) {
    if (number >= graph_.inputs) {
      addresses[id] = address_of((*variables[number - graph_.inputs])[replica]);
    } else {
      const Type& type = graph_[id].type;
      const bool is_sharded = replica > 0 && type.shape.rank() > 0;
      addresses[id] = address_of(inputs[number]) + (is_sharded ? replica * type.byte_size() : 0);
    }
  }
  std::byte* const arena = frame.arena + replica * arena_size();
  for (const auto& [value, offset] : plan_.arena.values) addresses[value] = arena + offset;
}

void CpuProgram::exchange(Id id, Frame& frame, Transport& transport) const {
  frame.exchanged.clear();
  for (const auto& addresses : frame.addresses) frame.exchanged.push_back(addresses[id]);
  const Node& node = graph_[id];
  if (node.op == Op::all_gather) {
    transport.all_gather(frame.exchanged, node.type.byte_size() / graph_.replicas);
  } else if (const auto [reduction] = node.get<attr::AllReduce>(); graph_.is_exact()) {
    transport.all_reduce_in_pairs(frame.exchanged, node.type, reduction);
  } else {
    transport.all_reduce(frame.exchanged, node.type, reduction);
  }
}

void CpuProgram::run_kernels(Frame& frame, Transport& transport, Profile* profile) const {
  const auto timed = [&](std::size_t kernel, int at_once, const auto& action) {
    if (profile == nullptr) return action(nullptr);
    std::vector<double> shares(descriptions_[kernel].size(), 0);
    const auto start = std::chrono::steady_clock::now();
    action(shares.data());
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    profile->add(descriptions_[kernel], shares, elapsed.count() / at_once);
  };
  std::size_t begin = 0;
  for (const std::size_t barrier : barriers_) {
    const std::size_t end = std::min(barrier + 1, kernels_.size());
    const auto run_replicas = [&](int, std::int64_t first, std::int64_t last) {
      for (auto replica = static_cast<int>(first); replica < last; ++replica) {
        for (std::size_t i = begin; i < end; ++i) {
          timed(i, teams_.count, [&](double* stage_seconds) {
            Memory memory = memory_for(i, replica, frame);
            memory.replica = transport.first_replica() + replica;
            memory.stage_seconds = stage_seconds;
            kernels_[i]->run(memory);
          });
        }
      }
    };
    for_each_part(teams_.count, std::ssize(frame.addresses), run_replicas);
    if (barrier < kernels_.size()) {
      timed(barrier, 1, [&](double*) { exchange(kernels_[barrier]->writes[0], frame, transport); });
    }
    begin = end;
  }
}

std::vector<Array> CpuProgram::run(std::span<const Array> inputs,
                                   std::span<Copies* const> variables, Frame& frame,
                                   Transport& transport, Profile* profile) const {
  const int replicas = transport.local_replicas();
  frame.addresses.resize(replicas);
  for (int i = 0; i < replicas; ++i) bind(i, inputs, variables, frame);
  for (const auto& update : graph_.updates)
    variables[update.parameter - graph_.inputs]->version = next_version();
  {
    const FloatMode mode(FloatMode::flushing_denormals());
    pack_weights(variables, frame);
    run_kernels(frame, transport, profile);
  }
  const auto copy = [&](int replica, Id value, Array& to) {
    const auto memory = to.mutable_memory();
    std::memcpy(memory.data(), frame.addresses[replica][owner_of(graph_, value)], memory.size());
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
