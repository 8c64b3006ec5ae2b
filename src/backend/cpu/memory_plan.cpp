#include "backend/cpu/memory_plan.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace lockstep::backend::cpu {
namespace {

/// Memory that is in use from one kernel to another, both included.
struct Block {
  std::size_t size;
  int first;
  int last;
  std::size_t offset = 0;
};

/// Gives each block, largest first, the lowest offset that is free for its whole life.
std::size_t place(std::vector<Block>& blocks) {
  std::vector<Block*> order;
  order.reserve(blocks.size());
  for (Block& block : blocks) order.push_back(&block);
  std::ranges::sort(order, [](const Block* a, const Block* b) {
    return a->size != b->size ? a->size > b->size : a < b;
  });
  std::vector<const Block*> by_offset;
  std::size_t end = 0;
  for (Block* block : order) {
    for (const Block* other : by_offset) {
      if (other->last < block->first || other->first > block->last) continue;
      if (other->offset >= block->offset + block->size) break;
      block->offset = std::max(block->offset, other->offset + other->size);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, block->offset, {}, &Block::offset), block);
    end = std::max(end, block->offset + block->size);
  }
  return end;
}

/// The kernel that writes each value and the last that reads it.
struct Lifetimes {
  Lifetimes(const Kernels& kernels, const std::vector<Id>& results) {
    const int count = static_cast<int>(kernels.size());
    for (int i = 0; i < count; ++i) {
      for (const Id id : kernels[i]->writes) writer[id] = last_read[id] = i;
      for (const Id id : kernels[i]->reads) last_read[id] = i;
    }
    for (const Id id : results) last_read[id] = count;
  }

  std::unordered_map<Id, int> writer;
  std::unordered_map<Id, int> last_read;
};

bool can_replace(const Kernels& kernels, const Lifetimes& lives, Id old_value, Id value) {
  if (!lives.last_read.contains(old_value)) return true;
  const int writer = lives.writer.at(value);
  const int last_read = lives.last_read.at(old_value);
  return last_read < writer ||
         (last_read == writer && contains(kernels[writer]->may_overwrite, {value, old_value}));
}

}  // namespace

Arrangement arrange(const Kernels& kernels, const std::function<std::size_t(Id)>& size_of,
                    const std::vector<Id>& results) {
  const Lifetimes lives(kernels, results);
  std::vector<Block> blocks;
  blocks.reserve(2 * kernels.size());
  for (int i = 0; i < std::ssize(kernels); ++i) {
    blocks.push_back({aligned(kernels[i]->scratch_size), i, i});
  }
  std::map<Id, std::size_t> block_of;
  for (int i = 0; i < std::ssize(kernels); ++i) {
    std::vector<Id> overwritten;
    for (const Id id : kernels[i]->writes) {
      if (size_of(id) == 0) continue;
      const auto& allowed = kernels[i]->may_overwrite;
      const auto spent = std::ranges::find_if(allowed, [&](const std::pair<Id, Id>& pair) {
        return pair.first == id && block_of.contains(pair.second) &&
               lives.last_read.at(pair.second) == i && !contains(overwritten, pair.second);
      });
      if (spent == allowed.end()) {
        block_of[id] = blocks.size();
        blocks.push_back({aligned(size_of(id)), i, i});
      } else {
        block_of[id] = block_of[spent->second];
        overwritten.push_back(spent->second);
      }
      blocks[block_of[id]].last = lives.last_read.at(id);
    }
  }
  Arrangement result{place(blocks), {}, {}};
  for (std::size_t i = 0; i < kernels.size(); ++i) result.scratch.push_back(blocks[i].offset);
  for (const auto& [id, block] : block_of) result.values.push_back({id, blocks[block].offset});
  return result;
}

MemoryPlan plan_memory(const Graph& graph, const Kernels& kernels) {
  std::vector<Id> results = graph::results_of(graph);
  for (Id& id : results) id = owner_of(graph, id);
  const Lifetimes lives(kernels, results);
  std::vector<Id> old_values(graph.parameters.size(), -1);
  for (Id id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::parameter) old_values[graph[id].get<attr::Parameter>().index] = id;
  }
  MemoryPlan plan;
  std::vector<bool> in_variable(graph.size(), false);
  for (const auto& update : graph.updates) {
    const Id value = owner_of(graph, update.value);
    const bool in_place = lives.writer.contains(value) && !in_variable[value] &&
                          can_replace(kernels, lives, old_values[update.parameter], value);
    (in_place ? plan.in_place : plan.copied).push_back({update.parameter, value});
    if (in_place) in_variable[value] = true;
  }
  plan.arena = arrange(
      kernels, [&](Id id) { return in_variable[id] ? 0 : graph[id].type.byte_size(); }, results);
  return plan;
}

}  // namespace lockstep::backend::cpu
