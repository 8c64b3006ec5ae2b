#include "strategy/compile.hpp"

#include <atomic>
#include <list>
#include <mutex>

#include "backend/cpu/cpu_backend.hpp"
#include "graph/passes/mixed_precision.hpp"
#include "graph/passes/simplify.hpp"
#include "strategy/ranks.hpp"

namespace lockstep {
namespace {

/// The most recently used programs. A program holds no arena and no variables, so these are small.
class ProgramCache {
 public:
  std::shared_ptr<backend::Program> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto entry = std::ranges::find(entries_, key, &Entry::first);
    if (entry == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->second;
  }

  void add(std::string key, std::shared_ptr<backend::Program> program) {
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(std::move(key), std::move(program));
    if (entries_.size() > capacity) entries_.pop_back();
  }

 private:
  using Entry = std::pair<std::string, std::shared_ptr<backend::Program>>;
  static constexpr std::size_t capacity = 64;

  std::mutex mutex_;
  std::list<Entry> entries_;
};

std::atomic<std::int64_t> compiled = 0;

}  // namespace

std::vector<Array> evaluate_on_cpu(const graph::Graph& graph) {
  const auto cpu = backend::cpu::make_backend({});
  return cpu->run(*cpu->compile(graph), {}, {});
}

graph::Graph prepare(const graph::Graph& traced, MatrixPrecision precision) {
  const graph::Graph graph = graph::fold_constants(graph::simplify(traced), evaluate_on_cpu);
  return precision == MatrixPrecision::bf16 ? graph::mix_precision(graph) : graph;
}

std::shared_ptr<backend::Program> compile(const graph::Graph& graph, const Strategy& strategy) {
  // Never destroyed: at exit, the libraries that the programs hold handles of may be gone already.
  static auto& cache = *new ProgramCache;
  backend::Backend& backend = *state_of(strategy).backend;
  std::string key = backend.signature() + '\n' + graph::fingerprint(graph);
  auto known = cache.find(key);
  // XLA's hosts compile together or not at all.
  if (!(state_of(strategy).spans_xla_hosts() ? on_any_rank(strategy, !known) : !known))
    return known;
  auto program = backend.compile(graph);
  ++compiled;
  cache.add(std::move(key), program);
  return program;
}

std::int64_t compilations() { return compiled; }

}  // namespace lockstep
