#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "core/unreachable.hpp"
#include "graph/graph.hpp"

namespace lockstep::backend::cpu {

namespace attr = graph::attr;
using graph::Graph;
using graph::Id;
using graph::Node;
using graph::Op;

/// Where values lie while a program runs.
struct Memory {
  /// By node, for those that own their memory.
  std::byte* const* values;
  /// The running kernel's own `scratch_size` bytes.
  std::byte* scratch;
  /// The number of the replica that these are the values of.
  std::int32_t replica = 0;
  /// If set, a kernel of several stages adds the time of each here.
  double* stage_seconds = nullptr;
  /// If set, the running kernel's weights lie here, as its `pack` left them.
  std::byte* packed = nullptr;
  /// Asks a kernel that `can_accumulate` to add its result to what is there.
  bool accumulates = false;

  template <class T>
  [[nodiscard]] T* as(Id id) const {
    return reinterpret_cast<T*>(values[id]);
  }
  [[nodiscard]] float* floats(Id id) const { return as<float>(id); }
};

/// One stage of a program. All planning happens when it is made; `run` only computes, and
/// several threads may call it at once, each on memory of its own.
class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual void run(const Memory& memory) = 0;
  /// Writes its weights to `memory.packed` in the layout that it multiplies them in. That is worth
  /// doing once before several runs; a run without it packs them as it goes.
  virtual void pack(const Memory& /*memory*/, int /*threads*/) const {}

  /// Nodes that own their memory: see `owner_of`.
  std::vector<Id> reads;
  std::vector<Id> writes;
  /// Pairs (written, read) that may lie in the same memory.
  std::vector<std::pair<Id, Id>> may_overwrite;
  std::size_t scratch_size = 0;
  /// What `pack` reads, and the bytes that it writes.
  std::vector<Id> weights;
  std::size_t packed_size = 0;
  bool can_accumulate = false;

 protected:
  Kernel() = default;
  /// A kernel for one node, that reads its operands in order.
  Kernel(const Graph& graph, Id id);
};

using Kernels = std::vector<std::unique_ptr<Kernel>>;

template <class T>
bool contains(const std::vector<T>& set, const T& member) {
  return std::ranges::find(set, member) != set.end();
}

inline void add_all(std::vector<Id>& set, const std::vector<Id>& more) {
  for (const Id id : more) {
    if (!contains(set, id)) set.push_back(id);
  }
}

/// The node whose memory holds a value. A reshape has none of its own.
inline Id owner_of(const Graph& graph, Id id) {
  while (graph[id].op == Op::reshape) id = graph[id].operands[0];
  return id;
}

inline Kernel::Kernel(const Graph& graph, Id id) : writes{id} {
  for (const Id operand : graph[id].operands) reads.push_back(owner_of(graph, operand));
}

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Rounds up to whole cache lines.
constexpr std::size_t aligned(std::size_t size) { return (size + 63) / 64 * 64; }

/// For the first `images` of the batch.
std::unique_ptr<Kernel> make_pool(const Graph& graph, Id id, std::int64_t images, int threads);
/// For the first `images` of the result's first axis, which is all of it if they are joined on
/// that.
std::unique_ptr<Kernel> make_concatenate(const Graph& graph, Id id, std::int64_t images,
                                         int threads);
std::unique_ptr<Kernel> make_index(const Graph& graph, Id id, int threads);
std::unique_ptr<Kernel> make_collective(const Graph& graph, Id id);

}  // namespace lockstep::backend::cpu
