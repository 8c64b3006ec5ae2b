#include "backend/cpu/stages.hpp"

#include "backend/cpu/conv/conv.hpp"

namespace lockstep::backend::cpu {

using graph::Family;

Stages::Stages(const Graph& graph, bool fuse)
    : graph(graph),
      schedule_(schedule(graph, fuse)),
      loops_(schedule_.stages.size()),
      trains_convs_(std::ranges::any_of(graph.nodes, [](const Node& node) {
        return node.op == Op::conv_kernel_grad || node.op == Op::conv_input_grad;
      })) {
  for (int stage = 0; stage < size(); ++stage) {
    if ((*this)[stage].is_loop) loops_[stage] = build_loop(graph, schedule_, stage);
  }
}

std::unique_ptr<Kernel> Stages::kernel(int stage, int threads) const {
  if ((*this)[stage].is_loop) return make_loop_kernel(loops_[stage], threads);
  const Id id = (*this)[stage].nodes[0];
  switch (graph::family_of(op(stage))) {
    case Family::matmul: return make_matmul(graph, id, threads);
    case Family::conv: return make_conv(Conv(graph, id), threads, trains_convs_);
    case Family::pool: return make_pool(graph, id, graph[id].type.shape[0], threads);
    case Family::collective: return make_collective(graph, id);
    default: return make_concatenate(graph, id, threads);
  }
}

std::unique_ptr<Kernel> Stages::band_kernel(int stage, std::int64_t images) const {
  if ((*this)[stage].is_loop) return make_loop_kernel(for_band(loops_[stage], images), 1);
  const Id id = (*this)[stage].nodes[0];
  if (graph::family_of(op(stage)) == Family::pool) return make_pool(graph, id, images, 1);
  return make_conv(Conv(graph, id).for_images(images), 1, trains_convs_);
}

}  // namespace lockstep::backend::cpu
