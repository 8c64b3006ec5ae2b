#include <algorithm>
#include <cmath>
#include <numeric>

#include "conformance/cases.hpp"

namespace lockstep::conformance {
namespace {

using Arguments = const std::vector<Values>&;
using Run = const std::vector<double>&;

constexpr double rounding = 1e-5;

struct Geometry {
  Shape shape;
  std::vector<int> axes;
};

// Rows and columns, shorter and longer than a vector and a tile, and axes that lie apart.
const std::vector<Geometry> geometries = {{{}, {}},
                                          {{5}, {}},
                                          {{1}, {0}},
                                          {{19}, {0}},
                                          {{1300}, {-1}},
                                          {{40, 3}, {0}},
                                          {{40, 3}, {1}},
                                          {{45, 37}, {0}},
                                          {{45, 37}, {1}},
                                          {{3, 700}, {0}},
                                          {{3, 700}, {1}},
                                          {{4, 5, 19}, {1}},
                                          {{4, 5, 19}, {2, 0}},
                                          {{4, 1, 19}, {1}},
                                          {{3, 7, 5, 24}, {0, 1, 2}},
                                          {{3, 7, 5, 24}, {1, 2}},
                                          {{3, 7, 5, 24}, {1, 3}},
                                          {{2, 17, 5, 3}, {1, 3}}};
// Threads either own different totals, or each hold a part of all of them.
const std::vector<Geometry> large_geometries = {
    {{67, 1031}, {0}}, {{67, 1031}, {1}}, {{67, 1031}, {0, 1}}, {{2, 1500, 24}, {1}}};

/// Rows longer than two vectors, each with `odd` at another place.
Input rows_with(double odd) {
  constexpr int size = 35;
  std::vector<double> values(size * size, 0.5);
  for (int row = 1; row < size; ++row) values[row * size + row] = odd;
  return literal(f32, {size, size}, values);
}

Values without_axes(Values values, const std::vector<int>& axes) {
  Index dims = values.shape.dims();
  for (const int axis : axes) dims[axis < 0 ? axis + dims.size() : axis] = 0;
  std::erase(dims, 0);
  values.shape = dims;
  return values;
}

Case reduction(std::string name, Tensor (*op)(const Operand&, const Axes&, Dims),
               double (*expected)(Run), bool takes_integers) {
  Case made{std::move(name), {}, rounding};
  const auto add = [&](const Input& input, const std::vector<int>& axes, bool smooth = true) {
    const Dims dims = made.trials.size() % 3 == 0 ? keep_dims : Dims::drop;
    made.trials.push_back({{input},
                           [=](const Operands& x) { return op(x[0], axes, dims); },
                           [=](Arguments x) {
                             const Values kept = fold(x[0], axes, [&](Run run) {
                               const double total = expected(run);
                               return x[0].dtype == f32 ? total : wrap(bits_of(total), i32);
                             });
                             return dims == keep_dims ? kept : without_axes(kept, axes);
                           },
                           smooth});
  };
  for (const auto& [shape, axes] : geometries) {
    add({shape, -1, 2}, axes);
    if (takes_integers) add(any(i32, shape), axes);
  }
  for (const auto& [shape, axes] : large_geometries) add({shape, -1, 2}, axes);
  for (const int axis : {0, 1}) {
    for (const double odd : {not_a_number, inf, -inf}) add(rows_with(odd), {axis}, false);
    add({{45, 37}, -9, -1}, {axis});
    add({{45, 37}, 9999, 10001}, {axis}, false);
  }
  made.trials.push_back(
      {{{{4, 5, 19}, -1, 2}},
       [=](const Operands& x) { return op(x[0], {}, Dims::drop); },
       [=](Arguments x) { return without_axes(fold(x[0], {0, 1, 2}, expected), {0, 1, 2}); }});
  return made;
}

/// In double, the rounding of a long sum would drown its finite difference.
double total_of(Run run) {
  return static_cast<double>(std::accumulate(run.begin(), run.end(), 0.0L));
}

double mean_of(Run run) { return total_of(run) / static_cast<double>(run.size()); }
double max_of(Run run) { return std::accumulate(run.begin(), run.end(), -inf, larger); }
double min_of(Run run) { return std::accumulate(run.begin(), run.end(), inf, smaller); }

double variance_of(Run run) {
  const double centre = mean_of(run);
  double total = 0;
  for (const double x : run) total += (x - centre) * (x - centre);
  return total / static_cast<double>(run.size());
}

Case argmax_case() {
  Case made{"argmax"};
  // The narrow range of integers is full of ties.
  for (const Input& input : {Input{{3, 45, 37}}, Input{{2, 1300}}, Input{{9, 40}, -2, 2, i32},
                             any(i32, {9, 40}), rows_with(inf), rows_with(-inf)}) {
    for (const int axis : {0, 1, -1}) {
      made.trials.push_back({{input},
                             [=](const Operands& x) { return argmax(x[0], axis); },
                             [=](Arguments x) {
                               Values first = fold(x[0], {axis}, [](Run run) {
                                 return static_cast<double>(std::ranges::max_element(run) -
                                                            run.begin());
                               });
                               first.dtype = i32;
                               return without_axes(first, {axis});
                             },
                             false});
    }
  }
  return made;
}

Case softmax_case(std::string name, Tensor (*op)(const Operand&, int), bool logarithm) {
  Case made{std::move(name), {}, rounding, logarithm ? 1 : 1e-3};
  const Input masked = literal(f32, {2, 3}, {1, -inf, 2, 3e4, -3e4, 0});
  for (const Input& input : {Input{{4, 1}}, Input{{3, 45, 10}, -4, 4}, Input{{2, 1300}, -4, 4},
                             Input{{5, 7}, 1000, 1004}, masked}) {
    for (const int axis : {0, -1}) {
      const auto reference = [=](Arguments x) {
        const Values normaliser = fold(x[0], {axis}, [](Run run) {
          const double top = max_of(run);
          double total = 0;
          for (const double value : run) total += std::exp(value - top);
          return top + std::log(total);
        });
        return zip(f32, {x[0], normaliser}, [=](const double* v) {
          return logarithm ? v[0] - v[1] : std::exp(v[0] - v[1]);
        });
      };
      made.trials.push_back({{input},
                             [=](const Operands& x) { return op(x[0], axis); },
                             reference,
                             input.literal.empty()});
    }
  }
  return made;
}

}  // namespace

std::vector<Case> reduction_cases() {
  return {reduction("sum", sum, total_of, true),
          reduction("max", max, max_of, true),
          reduction("min", min, min_of, true),
          reduction("mean", mean, mean_of, false),
          reduction("variance", variance, variance_of, false),
          argmax_case(),
          softmax_case("softmax", softmax, false),
          softmax_case("log_softmax", log_softmax, true)};
}

}  // namespace lockstep::conformance
