#include <cstring>

#include "backend/cpu/kernel.hpp"

namespace lockstep::backend::cpu {
namespace {

/// A replica's own share of a collective op: it puts what this replica has where the result will
/// be. For an all-reduce or an all-gather, the program then has the transport complete it.
class CollectiveKernel : public Kernel {
 public:
  CollectiveKernel(const Graph& graph, Id id) : Kernel(graph, id), op_(graph[id].op) {
    size_ = graph[op_ == Op::all_gather ? graph[id].operands[0] : id].type.byte_size();
    if (op_ == Op::all_reduce) may_overwrite.emplace_back(id, reads[0]);
  }

  void run(const Memory& memory) override {
    std::byte* to = memory.values[writes[0]];
    const auto copy = [&](std::size_t from_offset, std::size_t to_offset) {
      const std::byte* from = memory.values[reads[0]] + from_offset;
      if (to + to_offset != from) std::memcpy(to + to_offset, from, size_);
    };
    switch (static_cast<graph::CollectiveOp>(op_)) {
      case graph::CollectiveOp::replica_id:
        std::memcpy(to, &memory.replica, sizeof memory.replica);
        return;
      case graph::CollectiveOp::local_shard: return copy(memory.replica * size_, 0);
      case graph::CollectiveOp::all_gather: return copy(0, memory.replica * size_);
      case graph::CollectiveOp::all_reduce: return copy(0, 0);
    }
  }

 private:
  Op op_;
  std::size_t size_;
};

}  // namespace

std::unique_ptr<Kernel> make_collective(const Graph& graph, Id id) {
  return std::make_unique<CollectiveKernel>(graph, id);
}

}  // namespace lockstep::backend::cpu
