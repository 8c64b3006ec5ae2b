#include "conformance/cases.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "lockstep/random.hpp"

namespace lockstep::conformance {
namespace {

Values make_operand(const Input& input, Random random) {
  Values result(input.dtype, input.shape);
  std::vector<double>& data = result.data;
  if (!input.literal.empty()) {
    data = input.literal;
  } else if (input.dtype != f32) {
    for (double& value : data) value = std::floor(random.uniform(input.low, input.high + 1));
  } else {
    const double step = (input.high - input.low) / static_cast<double>(data.size());
    const double first = input.low + step * random.uniform(0.1, 0.9);
    for (std::int64_t i = 0; i < std::ssize(data); ++i) {
      data[i] = first + step * static_cast<double>(i);
      std::swap(data[i], data[random.below(i + 1)]);
    }
  }
  // The reference must see the very numbers that the back end is given.
  return Values(result.to_array());
}

}  // namespace

Input any(DType dtype, const Shape& shape) {
  switch (dtype) {
    case f32: return {shape, -4, 4};
    case i32: return {shape, INT32_MIN, INT32_MAX, i32};
    case u32: return {shape, 0, UINT32_MAX, u32};
    case u8: return {shape, 0, UINT8_MAX, u8};
    default: return {shape, 0, 1, boolean};
  }
}

Input literal(DType dtype, const Shape& shape, std::vector<double> values) {
  return {.shape = shape, .dtype = dtype, .literal = std::move(values)};
}

Input extremes(DType dtype) {
  std::vector<double> values = {0, 1};
  if (dtype == f32) {
    values = {not_a_number, 0};
    for (const double size : {1e-20,
                              1e-4,
                              0.5,
                              1.0,
                              2.0,
                              2.5,
                              3.0,
                              20.0,
                              88.5,
                              89.0,
                              255.9,
                              256.0,
                              5e4,
                              8388607.5,
                              0x1p31,
                              3e9,
                              0x1p32,
                              1e30,
                              double{FLT_MAX},
                              inf}) {
      values.insert(values.end(), {size, -size});
    }
  }
  if (dtype == i32) values = {0, 1, -1, 255, 256, 46341, 16777217, INT32_MAX, INT32_MIN};
  if (dtype == u32) values = {0, 1, 255, 256, 65536, 16777217, INT32_MAX, 0x1p31, UINT32_MAX};
  if (dtype == u8) values = {0, 1, 2, 127, 128, 255};
  return literal(dtype, {std::ssize(values)}, values);
}

const std::vector<Case>& all_cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> cases;
    for (const auto family : {elementwise_cases, layout_cases, reduction_cases, product_cases,
                              pool_cases, index_cases, enlarging_cases, random_cases}) {
      for (Case& each : family()) cases.push_back(std::move(each));
    }
    return cases;
  }();
  return all;
}

std::vector<Values> make_operands(const Trial& trial) {
  std::vector<Values> operands;
  operands.reserve(trial.inputs.size());
  for (const Input& input : trial.inputs) {
    operands.push_back(make_operand(input, Random(operands.size())));
  }
  return operands;
}

bool has_gradient(const Trial& trial) {
  return trial.smooth && std::ranges::count(trial.inputs, f32, &Input::dtype) > 0;
}

}  // namespace lockstep::conformance
