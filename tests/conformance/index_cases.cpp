// Ops that choose elements by their positions, and running sums.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "conformance/cases.hpp"
#include "lockstep/variable.hpp"

namespace lockstep::conformance {
namespace {

using Arguments = const std::vector<Values>&;

Values gathered(const Values& table, const Values& indices, GatherOptions options) {
  const auto [axis, shared] = options;
  const int own = indices.shape.rank() - shared;
  Index dims(table.shape.begin(), table.shape.begin() + axis);
  dims.insert(dims.end(), indices.shape.begin() + shared, indices.shape.end());
  dims.insert(dims.end(), table.shape.begin() + axis + 1, table.shape.end());
  return tabulate(table.dtype, dims, [&](const Index& at) {
    Index pick(at.begin(), at.begin() + options.batch_dims);
    pick.insert(pick.end(), at.begin() + options.axis, at.begin() + options.axis + own);
    Index source(at.begin(), at.begin() + options.axis);
    source.push_back(std::llround(indices.data[position_in(indices.shape, pick)]));
    source.insert(source.end(), at.begin() + options.axis + own, at.end());
    return table.data[position_in(table.shape, source)];
  });
}

Case gather_case() {
  Case made{"gather"};
  const auto add = [&](const Input& table, const Shape& picks, GatherOptions options,
                       DType dtype = i32) {
    made.trials.push_back({{table, {picks, 0, table.shape[options.axis] - 1.0, dtype}},
                           [=](const Operands& x) { return gather(x[0], x[1], options); },
                           [=](Arguments x) { return gathered(x[0], x[1], options); }});
  };
  for (const DType dtype : {f32, i32, u32, u8, boolean}) add(any(dtype, {7, 19}), {10, 3}, {});
  add({{7}}, {}, {});
  add({{7, 3}}, {5}, {}, u8);
  add({{7, 3}}, {5}, {}, u32);
  add({{5, 7, 3}}, {4, 2}, {.axis = 1});
  add({{5, 7, 3}}, {}, {.axis = 2});
  add({{5, 7}}, {5}, {.axis = 1, .batch_dims = 1});
  add({{5, 2, 7, 3}}, {5, 9}, {.axis = 2, .batch_dims = 1});
  add({{5, 2, 7}}, {5, 2, 4}, {.axis = 2, .batch_dims = 2});
  // Enough for threads to share.
  add({{50, 131}}, {601}, {});
  add({{4, 300, 37}}, {4, 500}, {.axis = 1, .batch_dims = 1});
  return made;
}

/// As a trial of its own, so that the check of its gradient is one of second order.
Case gather_gradient_case() {
  const Shape table = {4, 3};
  return {"gather_gradient",
          {{{{{11, 3}}, {{11}, 0, 2, i32}},
            [=](const Operands& x) {
              const Tensor zeros = full(table, 0);
              return gradient(sum(gather(zeros, x[1]) * x[0]), zeros);
            },
            [=](Arguments x) {
              Values sums(f32, table);
              for (std::size_t i = 0; i < x[0].data.size(); ++i) {
                sums.data[std::llround(x[1].data[i / 3]) * 3 + i % 3] += x[0].data[i];
              }
              return sums;
            }}},
          1e-6};
}

Case strided_slice_case() {
  Case made{"strided_slice"};
  const auto add = [&](const Input& input, int axis, std::int64_t begin, std::int64_t end,
                       std::int64_t step) {
    std::vector<double> picks;
    for (std::int64_t i = begin; step > 0 ? i < end : i > end; i += step) picks.push_back(i);
    Values indices(i32, {std::ssize(picks)});
    indices.data = picks;
    made.trials.push_back(
        {{input},
         [=](const Operands& x) { return strided_slice(x[0], axis, begin, end, step); },
         [=](Arguments x) { return gathered(x[0], indices, {axis}); }});
  };
  add({{10}}, 0, 1, 9, 1);
  add({{10}}, 0, 3, 10, 100);
  add(any(u8, {10, 3}), 0, 0, 10, 3);
  add({{4, 9, 5}}, 1, 1, 9, 2);
  add({{4, 9, 5}}, 2, 4, -1, -1);
  add({{11, 5}}, 0, 9, 1, -4);
  return made;
}

/// The values themselves, or their positions.
Values top_of(const Values& x, std::int64_t k, int axis, bool positions) {
  return tabulate(positions ? i32 : x.dtype, x.shape.with(axis, k), [&](Index at) {
    const std::int64_t rank = at[axis];
    const auto value = [&](std::int64_t position) {
      at[axis] = position;
      return x.data[position_in(x.shape, at)];
    };
    Index order(x.shape[axis]);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::int64_t position) {
      const double each = value(position);
      return std::pair(std::isnan(each), std::isnan(each) ? 0 : each);
    });
    return positions ? static_cast<double>(order[rank]) : value(order[rank]);
  });
}

Case top_k_case(bool positions) {
  Case made{positions ? "top_k_indices" : "top_k_values"};
  const auto add = [&](const Input& input, std::int64_t k, int axis) {
    made.trials.push_back({{input},
                           [=](const Operands& x) {
                             const TopK top = top_k(x[0], k, axis);
                             return positions ? top.indices : top.values;
                           },
                           [=](Arguments x) { return top_of(x[0], k, axis, positions); },
                           !positions && input.literal.empty()});
  };
  add({{1}}, 1, 0);
  add({{7, 19}}, 3, 1);
  add({{7, 5, 3}}, 7, 0);
  add({{5, 40}, -3, 3, i32}, 12, 1);
  add(extremes(i32), 9, 0);
  add(literal(f32, {9}, {1, -0.0, not_a_number, 0, inf, 1, -not_a_number, -inf, -0.0}), 9, 0);
  return made;
}

Case cumsum_case() {
  Case made{"cumsum", {}, 2e-6};
  const auto add = [&](const Input& input, int axis) {
    made.trials.push_back({{input},
                           [=](const Operands& x) { return cumsum(x[0], axis); },
                           [=](Arguments x) {
                             return tabulate(x[0].dtype, x[0].shape, [&](Index at) {
                               double total = 0;
                               for (; at[axis] >= 0; --at[axis]) {
                                 total += x[0].data[position_in(x[0].shape, at)];
                               }
                               return total;
                             });
                           }});
  };
  add({{1}}, 0);
  add({{3, 130}, 0, 1}, 1);
  add({{11, 4}}, 0);
  add({{4, 8, 3}, -9, 9, i32}, 1);
  return made;
}

}  // namespace

std::vector<Case> index_cases() {
  return {gather_case(),     gather_gradient_case(), strided_slice_case(),
          top_k_case(false), top_k_case(true),       cumsum_case()};
}

}  // namespace lockstep::conformance
