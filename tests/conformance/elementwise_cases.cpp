#include <algorithm>
#include <cmath>

#include "conformance/cases.hpp"

namespace lockstep::conformance {
namespace {

using DTypes = std::vector<DType>;
using Unary = Tensor (*)(const Operand&);
using Binary = Tensor (*)(const Operand&, const Operand&);
using Arguments = const std::vector<Values>&;

/// A few units in the last place. It is relative, down to where denormals may be flushed.
constexpr double rounding = 5e-7;
constexpr double tiny = 1e-30;

const DTypes numbers = {f32, i32, u32};
const DTypes bit_patterns = {boolean, i32, u32};
const DTypes everything = {f32, i32, u32, u8, boolean};

/// Enough for several threads, and no multiple of any vector.
const Shape large = {67, 1031};
/// A scalar, a vector's tail, whole vectors, and several tiles.
const std::vector<Shape> shapes = {{}, {19}, {4, 16}, {3, 5, 77}};
const std::vector<std::pair<Shape, Shape>> broadcasts = {
    {{}, {7}}, {{5, 1}, {1, 19}}, {{3, 41, 24}, {24}}, {{2, 1, 600}, {3, 1}}, {{1}, {1, 1}}};

/// Integer results wrap around.
double as(DType dtype, double value) { return dtype == f32 ? value : wrap(bits_of(value), dtype); }

Case unary(std::string name, Unary op, double (*expected)(double), double low = -4, double high = 4,
           const DTypes& dtypes = {f32}, std::optional<DType> result = {}) {
  Case made{std::move(name), {}, rounding, tiny};
  const auto add = [&](const Input& input, bool smooth) {
    const DType to = result.value_or(input.dtype);
    made.trials.push_back({{input},
                           [=](const Operands& x) { return op(x[0]); },
                           [=](Arguments x) {
                             return zip(to, x,
                                        [=](const double* v) { return as(to, expected(*v)); });
                           },
                           smooth && to == f32});
  };
  for (const DType dtype : dtypes) {
    for (const Shape& shape : shapes) {
      add(dtype == f32 ? Input{shape, low, high} : any(dtype, shape), true);
    }
    add(extremes(dtype), false);
  }
  if (dtypes[0] == f32) add({large, low, high}, true);
  return made;
}

/// For functions with zeros away from 0, near which no relative error can be promised.
Case periodic(Case made) {
  made.scale = 1;
  return made;
}

struct BinaryOptions {
  DTypes dtypes = numbers;
  std::optional<DType> result{};
  /// Floats are positive, and so away from poles.
  bool positive = false;
  double tolerance = rounding;
};

Case binary(std::string name, Binary op, double (*expected)(double, double, DType),
            const BinaryOptions& options = {}) {
  Case made{std::move(name), {}, options.tolerance, tiny};
  for (const DType dtype : options.dtypes) {
    const DType to = options.result.value_or(dtype);
    const auto input = [&](const Shape& shape) {
      return dtype == f32 && options.positive ? Input{shape, 0.5, 3} : any(dtype, shape);
    };
    const auto add = [&](const Input& a, const Input& b, bool smooth = true) {
      made.trials.push_back(
          {{a, b},
           [=](const Operands& x) { return op(x[0], x[1]); },
           [=](Arguments x) {
             return zip(to, x, [=](const double* v) { return expected(v[0], v[1], dtype); });
           },
           smooth && to == f32});
    };
    for (const Shape& shape : shapes) add(input(shape), input(shape));
    for (const auto& [a, b] : broadcasts) add(input(a), input(b));
    if (dtype == options.dtypes[0]) add(input(large), input({large[1]}));

    Input column = extremes(dtype);
    column.shape = {column.shape[0], 1};
    add(column, extremes(dtype), false);

    for (const int side : {0, 1}) {
      made.trials.push_back(
          {{input({19})},
           [=](const Operands& x) { return side == 0 ? op(1, x[0]) : op(x[0], 1); },
           [=](Arguments x) {
             return zip(to, x, [=](const double* v) {
               return side == 0 ? expected(1, *v, dtype) : expected(*v, 1, dtype);
             });
           },
           to == f32});
    }
  }
  return made;
}

template <class Compare>
Case comparison(std::string name, Binary op) {
  return binary(std::move(name), op,
                [](double a, double b, DType) -> double { return Compare()(a, b); },
                {.dtypes = everything, .result = boolean});
}

template <class Combine>
double on_bits(double a, double b, DType dtype) {
  return wrap(Combine()(bits_of(a), bits_of(b)), dtype);
}

template <class Combine>
double arithmetic(double a, double b, DType dtype) {
  return dtype == f32 ? Combine()(a, b) : on_bits<Combine>(a, b, dtype);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

Case square_case() {
  Case made = unary("square", square, [](double x) { return x * x; });
  for (const DType dtype : {i32, u32}) {
    made.trials.push_back({{any(dtype, {77})},
                           [](const Operands& x) { return square(x[0]); },
                           [=](Arguments x) {
                             return zip(dtype, x, [=](const double* v) {
                               return on_bits<std::multiplies<>>(*v, *v, dtype);
                             });
                           }});
  }
  return made;
}

Case pow_case() {
  // The error of exp(p log x) grows with p log x, which reaches 88 before the result overflows.
  Case made = binary("pow", pow, [](double x, double p, DType) { return std::pow(x, p); },
                     {.dtypes = {f32}, .positive = true, .tolerance = 2e-5});
  for (const int power : {-2, -1, 0, 1, 2, 3}) {
    made.trials.push_back({{{{19}, -3, -0.5}},
                           [=](const Operands& x) { return pow(x[0], power); },
                           [=](Arguments x) {
                             return zip(f32, x,
                                        [=](const double* v) { return std::pow(*v, power); });
                           }});
  }
  return made;
}

Case clip_case() {
  Case made{"clip"};
  for (const DType dtype : numbers) {
    const auto add = [&](std::vector<Input> inputs, bool smooth) {
      made.trials.push_back(
          {std::move(inputs), [](const Operands& x) { return clip(x[0], x[1], x[2]); },
           [=](Arguments x) {
             return zip(dtype, x,
                        [](const double* v) { return smaller(larger(v[0], v[1]), v[2]); });
           },
           smooth});
    };
    add({{{9, 77}, 0, 90, dtype}, {{77}, 10, 30, dtype}, {{9, 1}, 50, 70, dtype}}, true);
    add({extremes(dtype), literal(dtype, {}, {1}), literal(dtype, {}, {255})}, false);
  }
  return made;
}

Case shift_case(std::string name, Tensor (*op)(const Operand&, int), bool left) {
  Case made{std::move(name)};
  for (const int bits : {0, 1, 13, 31}) {
    made.trials.push_back({{any(u32, {9, 77})},
                           [=](const Operands& x) { return op(x[0], bits); },
                           [=](Arguments x) {
                             return zip(u32, x, [=](const double* v) {
                               return wrap(left ? bits_of(*v) << bits : bits_of(*v) >> bits, u32);
                             });
                           }});
  }
  return made;
}

Case select_case() {
  Case made{"select"};
  const auto add = [&](const Shape& mask, const Input& a, const Input& b, bool smooth = true) {
    made.trials.push_back({{any(boolean, mask), a, b},
                           [](const Operands& x) { return select(x[0], x[1], x[2]); },
                           [](Arguments x) {
                             return zip(x[1].dtype, x,
                                        [](const double* v) { return v[0] != 0 ? v[1] : v[2]; });
                           },
                           smooth});
  };
  for (const DType dtype : everything) {
    for (const Shape& shape : shapes) add(shape, any(dtype, shape), any(dtype, shape));
    add({5, 1, 1}, any(dtype, {3, 1}), any(dtype, {19}));
    add({8, 1}, extremes(dtype), any(dtype, {}), false);
  }
  add(large, any(f32, large), any(f32, {}));
  return made;
}

double converted(double value, DType from, DType to) {
  if (to == f32) return value;
  if (to == boolean) return value != 0 ? 1 : 0;
  if (from != f32) return wrap(bits_of(value), to);
  const Input range = any(to, {});
  return std::isnan(value) ? 0 : std::clamp(std::trunc(value), range.low, range.high);
}

Case cast_case() {
  Case made{"cast"};
  for (const DType from : everything) {
    for (const DType to : everything) {
      for (const Input& input : {any(from, {9, 77}), any(from, {4, 256}), extremes(from)}) {
        made.trials.push_back(
            {{input},
             [=](const Operands& x) { return cast(x[0], to); },
             [=](Arguments x) {
               return zip(to, x, [=](const double* v) { return converted(*v, from, to); });
             },
             input.literal.empty() && to == f32});
      }
    }
  }
  return made;
}

Case stop_gradient_case() {
  Case made = unary("stop_gradient", stop_gradient, [](double x) { return x; }, -4, 4, everything);
  for (Trial& trial : made.trials) trial.smooth = false;
  return made;
}

}  // namespace

std::vector<Case> elementwise_cases() {
  return {
      unary("negate", operator-, [](double x) { return -x; }, -4, 4, {f32, i32}),
      unary("abs", abs, std::fabs, -4, 4, {f32, i32}),
      unary("sqrt", sqrt, std::sqrt, 0.1, 100),
      unary("exp", exp, std::exp, -20, 20),
      unary("expm1", expm1, std::expm1),
      unary("log", log, std::log, 0.1, 10),
      unary("log1p", log1p, std::log1p, -0.9, 4),
      periodic(unary("sin", sin, std::sin, -50, 50)),
      periodic(unary("cos", cos, std::cos, -50, 50)),
      unary("tanh", tanh, std::tanh, -2, 2),
      unary("erf", erf, std::erf, -5, 5),
      unary("sigmoid", sigmoid, logistic),
      unary("floor", floor, std::floor),
      unary("relu", relu, [](double x) { return larger(x, 0); }),
      unary("swish", swish, [](double x) { return x * logistic(x); }),
      unary(
          "is_finite", is_finite, [](double x) -> double { return std::isfinite(x); }, -4, 4, {f32},
          boolean),
      unary("logical_not", operator!, [](double x) { return 1 - x; }, 0, 1, {boolean}),
      binary("add", operator+, arithmetic<std::plus<>>),
      binary("subtract", operator-, arithmetic<std::minus<>>),
      binary("multiply", operator*, arithmetic<std::multiplies<>>),
      binary("divide", operator/, [](double a, double b, DType) { return a / b; },
             {.dtypes = {f32}, .positive = true}),
      binary("maximum", maximum, [](double a, double b, DType) { return larger(a, b); }),
      binary("minimum", minimum, [](double a, double b, DType) { return smaller(a, b); }),
      binary("bit_and", operator&, on_bits<std::bit_and<>>, {.dtypes = bit_patterns}),
      binary("bit_or", operator|, on_bits<std::bit_or<>>, {.dtypes = bit_patterns}),
      binary("bit_xor", operator^, on_bits<std::bit_xor<>>, {.dtypes = bit_patterns}),
      comparison<std::equal_to<>>("equal", operator==),
      comparison<std::not_equal_to<>>("not_equal", operator!=),
      comparison<std::less<>>("less", operator<),
      comparison<std::less_equal<>>("less_equal", operator<=),
      comparison<std::greater<>>("greater", operator>),
      comparison<std::greater_equal<>>("greater_equal", operator>=),
      shift_case("shift_left", shift_left, true),
      shift_case("shift_right", shift_right, false),
      square_case(),
      pow_case(),
      clip_case(),
      select_case(),
      cast_case(),
      stop_gradient_case(),
  };
}

}  // namespace lockstep::conformance
