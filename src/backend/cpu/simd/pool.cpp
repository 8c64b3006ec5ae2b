// Pooling of one NHWC image, a vector of channels at a time. The rows under a window stay in the
// cache, so each op is one pass over memory. The gradient of max pooling finds the maximum again
// rather than have the forward pass store its position.
#include <algorithm>

#include "backend/cpu/simd/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/pool.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lockstep::backend::cpu::simd::HWY_NAMESPACE {
namespace {

using graph::Op;

/// The part of a window that lies inside the image, as offsets in floats.
struct Patch {
  std::int64_t first;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_step;
  std::int64_t column_step;
};

// Runs the statement that follows for each offset `at` of a patch, in row-major order.
#define LOCKSTEP_FOR_PATCH(patch)                                              \
  for (std::int64_t row = 0; row < (patch).rows; ++row)                        \
    for (std::int64_t column = 0, at = (patch).first + row * (patch).row_step; \
         column < (patch).columns; ++column, at += (patch).column_step)

template <Op op, class D>
HWY_INLINE void pool_channels(D d, const PoolTask& task, const Patch& patch, std::int64_t channel,
                              std::int64_t output) {
  float* const result = task.result + channel;
  if constexpr (op == Op::max_pool || op == Op::sum_pool) {
    auto total = hn::Set(d, op == Op::max_pool ? -infinity : 0);
    LOCKSTEP_FOR_PATCH(patch) {
      const auto x = hn::LoadU(d, task.x + channel + at);
      total = op == Op::max_pool ? larger(total, x) : hn::Add(total, x);
    }
    hn::StoreU(total, d, result + output);
  } else if constexpr (op == Op::sum_pool_grad) {
    const auto upstream = hn::LoadU(d, task.upstream + channel + output);
    LOCKSTEP_FOR_PATCH(patch) {
      hn::StoreU(hn::Add(hn::LoadU(d, result + at), upstream), d, result + at);
    }
  } else {
    auto best = hn::Set(d, -infinity);
    LOCKSTEP_FOR_PATCH(patch) { best = hn::Max(best, hn::LoadU(d, task.x + channel + at)); }
    auto unclaimed = hn::LoadU(d, task.upstream + channel + output);
    LOCKSTEP_FOR_PATCH(patch) {
      const auto is_best = hn::Eq(hn::LoadU(d, task.x + channel + at), best);
      const auto share = hn::IfThenElseZero(is_best, unclaimed);
      hn::StoreU(hn::Add(hn::LoadU(d, result + at), share), d, result + at);
      unclaimed = hn::IfThenZeroElse(is_best, unclaimed);
    }
  }
}
#undef LOCKSTEP_FOR_PATCH

template <Op op>
void pool_image(const PoolTask task) {
  const graph::Window& window = task.window;
  const std::int64_t channels = task.channels;
  const std::int64_t row_step = task.input.width * channels;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(Tag<float>()));
  if (op == Op::max_pool_grad || op == Op::sum_pool_grad) {
    for (std::int64_t at = 0; at < task.input.height * row_step; at += channels) {
      std::fill(task.result + at + task.first_channel, task.result + at + task.end_channel, 0.F);
    }
  }
  for (std::int64_t y = 0; y < task.output.height; ++y) {
    const std::int64_t start_y = y * window.stride.height - window.padding.top;
    const std::int64_t top = std::max<std::int64_t>(start_y, 0);
    const std::int64_t rows = std::min(start_y + window.size.height, task.input.height) - top;
    for (std::int64_t x = 0; x < task.output.width; ++x) {
      const std::int64_t start_x = x * window.stride.width - window.padding.left;
      const std::int64_t left = std::max<std::int64_t>(start_x, 0);
      const std::int64_t columns = std::min(start_x + window.size.width, task.input.width) - left;
      const Patch patch{top * row_step + left * channels, rows, columns, row_step, channels};
      const std::int64_t output = (y * task.output.width + x) * channels;
      std::int64_t channel = task.first_channel;
      for (; channel + lanes <= task.end_channel; channel += lanes) {
        pool_channels<op>(Tag<float>(), task, patch, channel, output);
      }
      for (; channel < task.end_channel; ++channel) {
        pool_channels<op>(hn::CappedTag<float, 1>(), task, patch, channel, output);
      }
    }
  }
}

}  // namespace

void pool(Op op, const PoolTask& task) {
  using graph::PoolOp;
  switch (static_cast<PoolOp>(op)) {
    case PoolOp::max_pool: return pool_image<Op::max_pool>(task);
    case PoolOp::max_pool_grad: return pool_image<Op::max_pool_grad>(task);
    case PoolOp::sum_pool: return pool_image<Op::sum_pool>(task);
    case PoolOp::sum_pool_grad: return pool_image<Op::sum_pool_grad>(task);
  }
}

}  // namespace lockstep::backend::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lockstep::backend::cpu::simd {

HWY_EXPORT(pool);

void pool(graph::Op op, const PoolTask& task) { HWY_DYNAMIC_DISPATCH(pool)(op, task); }

}  // namespace lockstep::backend::cpu::simd
#endif
