#include "backend/cpu/stages.hpp"

#include "backend/cpu/gemm/matmul.hpp"

namespace lockstep::backend::cpu {

using graph::Family;

namespace {

std::unique_ptr<Kernel> layout_kernel(const Graph& graph, Id id, int threads) {
  using graph::LayoutOp;
  switch (static_cast<LayoutOp>(graph[id].op)) {
    case LayoutOp::concatenate:
      return make_concatenate(graph, id, graph[id].type.shape[0], threads);
    // A reshape shares its operand's memory, and loops read through the views.
    case LayoutOp::reshape:
    case LayoutOp::broadcast:
    case LayoutOp::transpose:
    case LayoutOp::slice:
    case LayoutOp::reverse: break;
  }
  unreachable();
}

}  // namespace

Stages::Stages(const Graph& graph, const Options& options)
    : graph(graph),
      schedule_(schedule(graph, options.fuse)),
      loops_(schedule_.stages.size()),
      trains_convs_(std::ranges::any_of(graph.nodes,
                                        [](const Node& node) {
                                          return node.op == Op::conv_kernel_grad ||
                                                 node.op == Op::conv_input_grad;
                                        })),
      bf16_products_(options.bf16_products) {
  for (int stage = 0; stage < size(); ++stage) {
    if ((*this)[stage].is_loop) loops_[stage] = build_loop(graph, schedule_, stage);
  }
}

bool Stages::needs_onednn(Id product) const {
  // The order of its sums depends on the number of rows.
  return bf16_products_ == Bf16Products::onednn && !graph.is_exact() &&
         graph[graph[product].operands[0]].type.dtype == bf16;
}

Conv Stages::conv(int stage) const {
  Conv conv(graph, (*this)[stage].nodes[0]);
  conv.prefers_onednn = needs_onednn(conv.id);
  return conv;
}

std::unique_ptr<Kernel> Stages::kernel(int stage, int threads) const {
  if ((*this)[stage].is_loop) return make_loop_kernel(loops_[stage], threads);
  const Id id = (*this)[stage].nodes[0];
  switch (graph::family_of(op(stage))) {
    case Family::matmul:
      return needs_onednn(id) ? make_onednn_matmul(graph, id, matmul_of(graph, id), threads)
                              : make_matmul(graph, id, matmul_of(graph, id), threads);
    case Family::conv: return make_conv(conv(stage), threads, trains_convs_);
    case Family::pool: return make_pool(graph, id, graph[id].type.shape[0], threads);
    case Family::index: return make_index(graph, id, threads);
    case Family::collective: return make_collective(graph, id);
    case Family::layout: return layout_kernel(graph, id, threads);
    // These are in memory already, or run in loops.
    case Family::source:
    case Family::elementwise:
    case Family::reduce: break;
  }
  unreachable();
}

std::unique_ptr<Kernel> Stages::band_kernel(int stage, std::int64_t images, std::int64_t all_images,
                                            int threads) const {
  if ((*this)[stage].is_loop) return make_loop_kernel(for_band(loops_[stage], images), threads);
  const Id id = (*this)[stage].nodes[0];
  switch (graph::family_of(op(stage))) {
    case Family::matmul:
      return make_matmul(graph, id, matmul_of(graph, id).share(images, all_images), threads);
    case Family::conv: return make_conv(conv(stage).for_images(images), threads, trains_convs_);
    case Family::pool: return make_pool(graph, id, images, threads);
    case Family::layout: return make_concatenate(graph, id, images, threads);
    // These never join a band by themselves.
    case Family::index:
    case Family::collective:
    case Family::source:
    case Family::elementwise:
    case Family::reduce: break;
  }
  unreachable();
}

}  // namespace lockstep::backend::cpu
