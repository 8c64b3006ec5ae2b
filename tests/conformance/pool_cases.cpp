#include "conformance/cases.hpp"
#include "conformance/sliding.hpp"
#include "lockstep/variable.hpp"

namespace lockstep::conformance {
namespace {

using Arguments = const std::vector<Values>&;

struct Pool {
  [[nodiscard]] Sliding sliding() const {
    return {images, window, options.stride == 0 ? window : options.stride, options.padding};
  }

  Shape images;
  Extent window;
  PoolOptions options{};
};

const std::vector<Pool> pools = {{{2, 4, 6, 1}, 2},
                                 {{2, 7, 5, 19}, 2},
                                 {{2, 7, 7, 16}, 7},
                                 {{1, 3, 3, 5}, 1},
                                 {{2, 7, 8, 35}, 3, {.stride = 2, .padding = 1}},
                                 {{2, 6, 7, 3}, 3, {.stride = 2, .padding = same}},
                                 {{2, 6, 7, 3}, {2, 3}, {.stride = 1, .padding = {1, 0, 0, 2}}},
                                 {{2, 9, 9, 4}, 2, {.stride = {3, 4}}},
                                 {{5, 21, 20, 33}, 2}};

Values pooled(const Pool& pool, const Values& x, bool average) {
  const std::int64_t channels = x.shape[3];
  Values result(f32, pool.sliding().output(channels));
  std::vector<double> taps(result.data.size() / channels, 0);
  pool.sliding().for_each_tap([&](std::int64_t to, std::int64_t from, std::int64_t) {
    const double count = ++taps[to];
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      double& out = result.data[to * channels + channel];
      const double value = x.data[from * channels + channel];
      if (count == 1) {
        out = value;
      } else {
        out = average ? (out * (count - 1) + value) / count : larger(out, value);
      }
    }
  });
  return result;
}

Case pool_case(std::string name, Tensor (*op)(const Operand&, Extent, const PoolOptions&),
               bool average) {
  Case made{std::move(name), {}, average ? 1e-6 : 0};
  const auto add = [&](const Pool& pool, const Input& input) {
    made.trials.push_back({{input},
                           [=](const Operands& x) { return op(x[0], pool.window, pool.options); },
                           [=](Arguments x) { return pooled(pool, x[0], average); },
                           input.literal.empty()});
  };
  // Negative values show whether zeros of padding are taken for pixels.
  for (const Pool& pool : pools) add(pool, {pool.images, -3, -1});
  const Pool row = {{1, 1, 8, 1}, {1, 2}};
  add(row, literal(f32, row.images, {not_a_number, 1, 1, not_a_number, -inf, -inf, inf, 1}));
  return made;
}

/// As a trial of its own, so that the check of its gradient is one of second order.
Case average_pool_gradient_case() {
  const Shape images = {2, 6, 4, 19};
  return {"average_pool2d_gradient",
          {{{{{2, 3, 2, 19}}},
            [=](const Operands& x) {
              const Tensor input = full(images, 0);
              return gradient(sum(average_pool2d(input, 2) * x[0]), input);
            },
            [=](Arguments x) {
              return tabulate(f32, images, [&](const Index& i) {
                return x[0].data[position_in(x[0].shape, {i[0], i[1] / 2, i[2] / 2, i[3]})] / 4;
              });
            }}}};
}

}  // namespace

std::vector<Case> pool_cases() {
  return {pool_case("max_pool2d", max_pool2d, false),
          pool_case("average_pool2d", average_pool2d, true), average_pool_gradient_case()};
}

}  // namespace lockstep::conformance
