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
    if (op_ == Op::replica_id) {
      std::memcpy(to, &memory.replica, sizeof memory.replica);
      return;
    }
    const std::byte* from = memory.values[reads[0]];
    if (op_ == Op::own_rows) from += memory.replica * size_;
    if (op_ == Op::all_gather) to += memory.replica * size_;
    if (to != from) std::memcpy(to, from, size_);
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
