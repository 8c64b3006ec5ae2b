#include "backend/cpu/memory_plan.hpp"

#include <algorithm>
#include <numeric>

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

class Planner {
 public:
  Planner(const Graph& graph, const std::vector<std::unique_ptr<Kernel>>& kernels)
      : graph_(graph),
        kernels_(kernels),
        writer_(graph.size(), -1),
        last_read_(graph.size(), -1),
        in_variable_(graph.size(), false) {
    const int count = static_cast<int>(kernels.size());
    for (int i = 0; i < count; ++i) {
      for (const Id id : kernels[i]->writes) writer_[id] = last_read_[id] = i;
      for (const Id id : kernels[i]->reads) last_read_[id] = i;
    }
    for (const Id id : graph::results_of(graph)) last_read_[owner_of(graph, id)] = count;
  }

  MemoryPlan plan() && {
    plan_updates();
    std::vector<Block> blocks;
    blocks.reserve(2 * kernels_.size());
    std::vector<int> block_of(graph_.size(), -1);
    for (int i = 0; i < std::ssize(kernels_); ++i) {
      blocks.push_back({aligned(kernels_[i]->scratch_size), i, i});
    }
    for (int i = 0; i < std::ssize(kernels_); ++i) {
      std::vector<Id> overwritten;
      for (const Id id : kernels_[i]->writes) {
        if (in_variable_[id]) continue;
        for (const auto& [written, read] : kernels_[i]->may_overwrite) {
          if (written == id && block_of[read] >= 0 && last_read_[read] == i &&
              std::ranges::find(overwritten, read) == overwritten.end()) {
            block_of[id] = block_of[read];
            overwritten.push_back(read);
            break;
          }
        }
        if (block_of[id] < 0) {
          block_of[id] = static_cast<int>(blocks.size());
          blocks.push_back({aligned(graph_[id].type.byte_size()), i, i});
        }
        blocks[block_of[id]].last = last_read_[id];
      }
    }
    plan_.arena_size = place(blocks);
    for (std::size_t i = 0; i < kernels_.size(); ++i) plan_.scratch.push_back(blocks[i].offset);
    for (Id id = 0; id < graph_.size(); ++id) {
      if (block_of[id] >= 0) plan_.in_arena.push_back({id, blocks[block_of[id]].offset});
    }
    return std::move(plan_);
  }

 private:
  void plan_updates() {
    std::vector<Id> old_values(graph_.parameters.size(), -1);
    for (Id id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op == Op::parameter) old_values[graph_[id].attributes.number] = id;
    }
    for (const auto& update : graph_.updates) {
      const Id value = owner_of(graph_, update.value);
      const bool in_place = writer_[value] >= 0 && !in_variable_[value] &&
                            can_replace(old_values[update.parameter], value);
      (in_place ? plan_.in_place : plan_.copied).push_back({update.parameter, value});
      if (in_place) in_variable_[value] = true;
    }
  }

  [[nodiscard]] bool can_replace(Id old_value, Id value) const {
    if (old_value < 0 || last_read_[old_value] < writer_[value]) return true;
    const auto& allowed = kernels_[writer_[value]]->may_overwrite;
    return last_read_[old_value] == writer_[value] &&
           std::ranges::find(allowed, std::pair(value, old_value)) != allowed.end();
  }

  const Graph& graph_;
  const std::vector<std::unique_ptr<Kernel>>& kernels_;
  std::vector<int> writer_;
  std::vector<int> last_read_;
  std::vector<bool> in_variable_;
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan plan_memory(const Graph& graph, const std::vector<std::unique_ptr<Kernel>>& kernels) {
  return Planner(graph, kernels).plan();
}

}  // namespace lockstep::backend::cpu
