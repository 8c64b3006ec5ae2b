#include "backend/cpu/kernel.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/bf16.hpp"
#include "backend/cpu/simd/simd.hpp"

namespace lockstep::backend::cpu {
namespace {

/// Pooling and its gradients, with the images shared among the threads, and where they are too few
/// their channels too. A gradient in bf16 is summed in floats, an image at a time.
class PoolKernel : public Kernel {
 public:
  PoolKernel(const Graph& graph, Id id, std::int64_t images, int threads)
      : Kernel(graph, id),
        op_(graph[id].op),
        backward_(op_ == Op::max_pool_grad || op_ == Op::sum_pool_grad),
        window_(graph[id].get<graph::Window>()),
        input_(graph[backward_ ? id : graph[id].operands.front()].type.shape.with(0, images)),
        output_(graph[backward_ ? graph[id].operands.back() : id].type.shape.with(0, images)),
        strips_(ceil_div(input_[3], simd::widest)),
        slices_(std::min(strips_, ceil_div(threads, images))),
        parts_(parts_for(images * slices_, input_.elements(), threads)) {
    if (op_ != Op::sum_pool_grad) x_ = images_of(graph, reads.front(), input_);
    if (backward_) upstream_ = images_of(graph, reads.back(), output_);
    result_ = images_of(graph, id, backward_ ? input_ : output_);
    if (backward_ && result_.dtype == bf16) part_size_ = aligned(result_.elements * sizeof(float));
    scratch_size = parts_ * part_size_;
  }

  void run(const Memory& memory) override {
    for_each_part(parts_, input_[0] * slices_, [&](int part, std::int64_t begin, std::int64_t end) {
      for (std::int64_t i = begin; i < end; ++i) {
        const auto start_of = [&](std::int64_t slice) {
          return std::min(strips_ * slice / slices_ * simd::widest, input_[3]);
        };
        run_image(memory, memory.scratch + part * part_size_, i / slices_, start_of(i % slices_),
                  start_of(i % slices_ + 1));
      }
    });
  }

 private:
  struct Images {
    /// -1 for those that the op does not read.
    Id value = -1;
    DType dtype = f32;
    /// In one image.
    std::int64_t elements = 0;

    [[nodiscard]] simd::PoolTask::Image at(const Memory& memory, std::int64_t image) const {
      if (value < 0) return {};
      return {memory.values[value] + image * elements * element_size(dtype), dtype == bf16};
    }
  };

  static Images images_of(const Graph& graph, Id value, const Shape& shape) {
    return {value, graph[value].type.dtype, shape.elements() / shape[0]};
  }

  void run_image(const Memory& memory, std::byte* own, std::int64_t image, std::int64_t first,
                 std::int64_t end) const {
    const simd::PoolTask::Image result = result_.at(memory, image);
    simd::pool(op_, {window_,
                     {input_[1], input_[2]},
                     {output_[1], output_[2]},
                     input_[3],
                     first,
                     end,
                     x_.at(memory, image),
                     upstream_.at(memory, image),
                     part_size_ > 0 ? simd::PoolTask::Image{own} : result});
    if (part_size_ == 0) return;
    const auto narrow = [&](std::int64_t at, std::int64_t count) {
      simd::narrow(reinterpret_cast<simd::Bf16*>(result.data) + at,
                   reinterpret_cast<float*>(own) + at, count);
    };
    if (slices_ == 1) return narrow(0, result_.elements);
    for (std::int64_t at = first; at < result_.elements; at += input_[3]) narrow(at, end - first);
  }

  Op op_;
  bool backward_;
  graph::Window window_;
  Shape input_;
  Shape output_;
  /// An image's vectors of channels, and the slices that they are cut into.
  std::int64_t strips_;
  std::int64_t slices_;
  int parts_;
  std::size_t part_size_ = 0;
  Images x_;
  Images upstream_;
  Images result_;
};

}  // namespace

std::unique_ptr<Kernel> make_pool(const Graph& graph, Id id, std::int64_t images, int threads) {
  return std::make_unique<PoolKernel>(graph, id, images, threads);
}

}  // namespace lockstep::backend::cpu
