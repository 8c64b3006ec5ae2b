#include <cstring>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

/// For each position on the axes before the joined one, copies a run of bytes from each operand.
class ConcatenateKernel : public Kernel {
 public:
  ConcatenateKernel(const Graph& graph, Id id, std::int64_t images, int threads)
      : Kernel(graph, id) {
    const Node& node = graph[id];
    for (int axis = 0; axis < node.get<attr::Axis>().axis; ++axis) runs_ *= node.type.shape[axis];
    for (const Id operand : node.operands)
      sizes_.push_back(graph[operand].type.byte_size() / runs_);
    total_size_ = node.type.byte_size() / runs_;
    runs_ = runs_ * images / node.type.shape[0];
    parts_ = parts_for(runs_, node.type.shape.elements(), threads);
  }

  void run(const Memory& memory) override {
    for_each_part(parts_, runs_, [&](int, std::int64_t begin, std::int64_t end) {
      std::byte* out = memory.values[writes[0]] + begin * total_size_;
      for (std::int64_t run = begin; run < end; ++run) {
        for (std::size_t i = 0; i < reads.size(); ++i) {
          std::memcpy(out, memory.values[reads[i]] + run * sizes_[i], sizes_[i]);
          out += sizes_[i];
        }
      }
    });
  }

 private:
  std::int64_t runs_ = 1;
  std::vector<std::size_t> sizes_;
  std::size_t total_size_;
  int parts_;
};

}  // namespace

std::unique_ptr<Kernel> make_concatenate(const Graph& graph, Id id, std::int64_t images,
                                         int threads) {
  return std::make_unique<ConcatenateKernel>(graph, id, images, threads);
}

}  // namespace lockstep::backend::cpu
