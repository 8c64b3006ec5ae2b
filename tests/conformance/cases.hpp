#pragma once

#include <limits>
#include <string>

#include "conformance/reference.hpp"
#include "lockstep/ops.hpp"

// The table of ops. To cover a new op, add a Case to its family's file.
namespace lockstep::conformance {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// How to make an operand. Floats are evenly spaced from `low` to `high` and shuffled, so that none
/// lies at a kink or ties with another. Integers are drawn from that range, both ends included.
struct Input {
  Shape shape;
  double low = -1;
  double high = 1;
  DType dtype = f32;
  /// If given, the elements themselves.
  std::vector<double> literal{};
};

/// An operand that spans its dtype's range; floats, -4 to 4.
Input any(DType dtype, const Shape& shape);
Input literal(DType dtype, const Shape& shape, std::vector<double> values);
/// A vector of the values at which ops on a dtype tend to go wrong.
Input extremes(DType dtype);

using Operands = std::vector<Tensor>;

/// One call of an op, and what it should give.
struct Trial {
  std::vector<Input> inputs;
  std::function<Tensor(const Operands&)> op;
  std::function<Values(const std::vector<Values>&)> reference;
  /// Off where the operands are at kinks or not finite, or the result is not a float.
  bool smooth = true;
};

struct Case {
  std::string name;
  std::vector<Trial> trials{};
  /// A float may be off by tolerance * max(scale, |expected|). Other dtypes must be exact.
  double tolerance = 0;
  double scale = 1;
};

std::vector<Case> elementwise_cases();
std::vector<Case> layout_cases();
std::vector<Case> reduction_cases();
std::vector<Case> product_cases();
std::vector<Case> pool_cases();
std::vector<Case> index_cases();
std::vector<Case> enlarging_cases();
std::vector<Case> random_cases();
const std::vector<Case>& all_cases();

std::vector<Values> make_operands(const Trial& trial);

/// Whether the trial is smooth and has a float operand.
bool has_gradient(const Trial& trial);

}  // namespace lockstep::conformance
