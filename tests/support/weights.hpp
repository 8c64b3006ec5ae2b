#pragma once

#include "lockstep/layer.hpp"

namespace lockstep::test {

/// An `f32` array, from numbers of any spelling.
inline Array floats(const Shape& shape, const std::vector<double>& values) {
  return {shape, std::vector<float>(values.begin(), values.end())};
}

/// An initializer that gives these values, in row-major order.
inline Initializer holding(const std::vector<double>& values) {
  return [values](const Shape& shape, Random&) { return floats(shape, values); };
}

/// Every weight as it is now, by its path.
inline Arrays values_of(const Layer& layer) {
  Arrays values;
  for (const auto& [path, variable] : layer.weights()) values.set(path, variable.value());
  return values;
}

}  // namespace lockstep::test
