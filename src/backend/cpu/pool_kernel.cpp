#include "backend/cpu/kernel.hpp"
#include "backend/cpu/simd/simd.hpp"
#include "backend/cpu/team.hpp"

namespace lockstep::backend::cpu {
namespace {

/// Pooling and its gradients, with the images shared among the threads.
class PoolKernel : public Kernel {
 public:
  PoolKernel(const Graph& graph, Id id, std::int64_t images, int threads)
      : Kernel(graph, id),
        op_(graph[id].op),
        backward_(op_ == Op::max_pool_grad || op_ == Op::sum_pool_grad),
        window_(graph[id].get<graph::Window>()),
        input_(graph[backward_ ? id : graph[id].operands.front()].type.shape.with(0, images)),
        output_(graph[backward_ ? graph[id].operands.back() : id].type.shape.with(0, images)),
        parts_(parts_for(input_[0], input_.elements(), threads)) {}

  void run(const Memory& memory) override {
    const std::int64_t input_size = input_.elements() / input_[0];
    const std::int64_t output_size = output_.elements() / output_[0];
    for_each_part(parts_, input_[0], [&](int, std::int64_t begin, std::int64_t end) {
      for (std::int64_t image = begin; image < end; ++image) {
        const bool reads_x = op_ != Op::sum_pool_grad;
        simd::pool(op_,
                   {window_,
                    {input_[1], input_[2]},
                    {output_[1], output_[2]},
                    input_[3],
                    reads_x ? memory.floats(reads.front()) + image * input_size : nullptr,
                    backward_ ? memory.floats(reads.back()) + image * output_size : nullptr,
                    memory.floats(writes[0]) + image * (backward_ ? input_size : output_size)});
      }
    });
  }

 private:
  Op op_;
  bool backward_;
  graph::Window window_;
  Shape input_;
  Shape output_;
  int parts_;
};

}  // namespace

std::unique_ptr<Kernel> make_pool(const Graph& graph, Id id, std::int64_t images, int threads) {
  return std::make_unique<PoolKernel>(graph, id, images, threads);
}

}  // namespace lockstep::backend::cpu
