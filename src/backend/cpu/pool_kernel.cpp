#include <optional>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/bf16.hpp"
#include "backend/cpu/simd/simd.hpp"

namespace lockstep::backend::cpu {
namespace {

/// Pooling and its gradients, with the images shared among the threads, and where they are too few
/// their channels too. An image in bf16 is widened first, since a gradient adds to each pixel
/// several times.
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
    Id value;
    /// In one image.
    std::int64_t elements;
    /// For bf16, where an image's floats lie in a thread's scratch memory.
    std::optional<std::size_t> widened;
  };

  Images images_of(const Graph& graph, Id value, const Shape& shape) {
    Images images{value, shape.elements() / shape[0], std::nullopt};
    if (graph[value].type.dtype == bf16) {
      images.widened = part_size_;
      part_size_ += aligned(images.elements * sizeof(float));
    }
    return images;
  }

  void run_image(const Memory& memory, std::byte* own, std::int64_t image, std::int64_t first,
                 std::int64_t end) const {
    const auto floats = [&](const Images& each) {
      return each.widened ? reinterpret_cast<float*>(own + *each.widened)
                          : memory.floats(each.value) + image * each.elements;
    };
    const auto stored = [&](const Images& each) {
      return memory.as<simd::Bf16>(each.value) + image * each.elements;
    };
    const auto for_each_run = [&](const Images& each, const auto& convert) {
      if (slices_ == 1) return convert(0, each.elements);
      for (std::int64_t at = first; at < each.elements; at += input_[3]) convert(at, end - first);
    };
    const auto read = [&](const std::optional<Images>& each) -> const float* {
      if (!each) return nullptr;
      if (each->widened) {
        for_each_run(*each, [&](std::int64_t at, std::int64_t count) {
          simd::widen(floats(*each) + at, stored(*each) + at, count);
        });
      }
      return floats(*each);
    };
    simd::pool(op_, {window_,
                     {input_[1], input_[2]},
                     {output_[1], output_[2]},
                     input_[3],
                     first,
                     end,
                     read(x_),
                     read(upstream_),
                     floats(result_)});
    if (!result_.widened) return;
    for_each_run(result_, [&](std::int64_t at, std::int64_t count) {
      simd::narrow(stored(result_) + at, floats(result_) + at, count);
    });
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
  std::optional<Images> x_;
  std::optional<Images> upstream_;
  Images result_{};
};

}  // namespace

std::unique_ptr<Kernel> make_pool(const Graph& graph, Id id, std::int64_t images, int threads) {
  return std::make_unique<PoolKernel>(graph, id, images, threads);
}

}  // namespace lockstep::backend::cpu
