// Pooling of one NHWC image, a vector of channels at a time. The rows under a window stay in the
// cache, so each op is one pass over memory. The gradient of max pooling finds the maximum again
// rather than have the forward pass store its position.
#include <algorithm>

#include "backend/cpu/simd/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/pool.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/bf16-inl.hpp"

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

/// `X` is an element of the pooling's input, and `Y` of its output or that output's gradient.
template <Op op, class X, class Y, class D>
HWY_INLINE void pool_channels(D d, const PoolTask& task, const Patch& patch, std::int64_t channel,
                              std::int64_t output) {
  constexpr bool is_forward = op == Op::max_pool || op == Op::sum_pool;
  const auto x = [&](std::int64_t at) HWY_ATTR {
    return load_floats(d, reinterpret_cast<const X*>(task.x.data) + channel + at);
  };
  Y* const y =
      reinterpret_cast<Y*>((is_forward ? task.result : task.upstream).data) + channel + output;
  float* const result = is_forward ? nullptr : reinterpret_cast<float*>(task.result.data) + channel;
  if constexpr (is_forward) {
    auto total = hn::Set(d, op == Op::max_pool ? -infinity : 0);
    LOCKSTEP_FOR_PATCH(patch) {
      total = op == Op::max_pool ? larger(total, x(at)) : hn::Add(total, x(at));
    }
    store_floats(total, y);
  } else if constexpr (op == Op::sum_pool_grad) {
    const auto upstream = load_floats(d, y);
    LOCKSTEP_FOR_PATCH(patch) {
      hn::StoreU(hn::Add(hn::LoadU(d, result + at), upstream), d, result + at);
    }
  } else {
    auto best = hn::Set(d, -infinity);
    LOCKSTEP_FOR_PATCH(patch) { best = hn::Max(best, x(at)); }
    auto unclaimed = load_floats(d, y);
    LOCKSTEP_FOR_PATCH(patch) {
      const auto is_best = hn::Eq(x(at), best);
      const auto share = hn::IfThenElseZero(is_best, unclaimed);
      hn::StoreU(hn::Add(hn::LoadU(d, result + at), share), d, result + at);
      unclaimed = hn::IfThenZeroElse(is_best, unclaimed);
    }
  }
}
#undef LOCKSTEP_FOR_PATCH

template <Op op, class X, class Y>
void pool_pixels(const PoolTask task) {
  const graph::Window& window = task.window;
  const std::int64_t channels = task.channels;
  const std::int64_t row_step = task.input.width * channels;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(Tag<float>()));
  if (op == Op::max_pool_grad || op == Op::sum_pool_grad) {
    auto* const result = reinterpret_cast<float*>(task.result.data);
    for (std::int64_t at = 0; at < task.input.height * row_step; at += channels) {
      std::fill(result + at + task.first_channel, result + at + task.end_channel, 0.F);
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
        pool_channels<op, X, Y>(Tag<float>(), task, patch, channel, output);
      }
      for (; channel < task.end_channel; ++channel) {
        pool_channels<op, X, Y>(hn::CappedTag<float, 1>(), task, patch, channel, output);
      }
    }
  }
}

template <Op op>
void pool_image(const PoolTask& task) {
  const bool is_forward = op == Op::max_pool || op == Op::sum_pool;
  if ((is_forward ? task.result : task.upstream).is_bf16) {
    (task.x.is_bf16 ? pool_pixels<op, Bf16, Bf16> : pool_pixels<op, float, Bf16>)(task);
  } else {
    (task.x.is_bf16 ? pool_pixels<op, Bf16, float> : pool_pixels<op, float, float>)(task);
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
