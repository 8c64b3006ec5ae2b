// Runs each case of the table on each strategy.
#include <cmath>

#include "conformance/cases.hpp"
#include "lockstep/random.hpp"
#include "lockstep/variable.hpp"
#include "support/strategies.hpp"

namespace lockstep::conformance {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;
using test::identifier;
using test::make_strategy;
using test::strategy_names;

struct Subject {
  std::string strategy;
  const Case* op;
};

std::ostream& operator<<(std::ostream& out, const Subject& subject) {
  return out << subject.op->name << '_' << identifier(subject.strategy);
}

std::string describe(DType dtype, const Shape& shape) {
  return std::string(to_string(dtype)) + to_string(shape);
}

std::string describe(const Case& op, const Trial& trial) {
  std::string text = "trial " + std::to_string(&trial - op.trials.data()) + ", on";
  for (const Input& input : trial.inputs) text += " " + describe(input.dtype, input.shape);
  return text;
}

Arrays as_inputs(const std::vector<Values>& operands) {
  Arrays inputs;
  for (const Values& each : operands) inputs.set(std::to_string(inputs.size()), each.to_array());
  return inputs;
}

Operands first_of(const Tensors& inputs, std::size_t count) {
  Operands operands;
  while (operands.size() < count) operands.push_back(inputs[std::to_string(operands.size())]);
  return operands;
}

AssertionResult matches(const Array& actual, const Values& expected, const Case& op) {
  if (actual.dtype() != expected.dtype || actual.shape() != expected.shape) {
    return AssertionFailure() << actual << " is not " << describe(expected.dtype, expected.shape);
  }
  const bool is_float = expected.dtype == f32;
  for (std::int64_t i = 0; i < actual.elements(); ++i) {
    const double got = actual.at(i);
    const double want = is_float ? static_cast<float>(expected.data[i]) : expected.data[i];
    if (got == want || (std::isnan(got) && std::isnan(want))) continue;
    const double allowed = op.tolerance * std::max(op.scale, std::abs(want));
    if (!is_float || std::isinf(want) || !(std::abs(got - want) <= allowed)) {
      return AssertionFailure() << "element " << i << " is " << got << ", not " << want;
    }
  }
  return AssertionSuccess();
}

/// Each element is between 0.5 and 1 in size, so that an error in any one place shows.
Values signs_and_sizes(const Shape& shape, std::uint64_t seed) {
  Values result(test::uniform(shape, seed, -0.5, 0.5));
  for (double& value : result.data) value = static_cast<float>(value + std::copysign(0.5, value));
  return result;
}

/// Compares the slope of sum(weights * op) along a random direction of one operand with a central
/// difference of the reference. In double the step can be so short that it crosses no kink.
AssertionResult has_slope(const Array& gradient, const Trial& trial, std::vector<Values> operands,
                          std::size_t wanted, const Values& weights) {
  constexpr double step = 1e-7;
  constexpr double tolerance = 2e-5;
  const Values centre = operands[wanted];
  if (gradient.shape() != centre.shape) return AssertionFailure() << "wrong shape: " << gradient;
  const Values direction = signs_and_sizes(centre.shape, 100 + wanted);
  const auto moved = [&](double by) {
    for (std::size_t i = 0; i < centre.data.size(); ++i) {
      operands[wanted].data[i] = centre.data[i] + by * direction.data[i];
    }
    return trial.reference(operands).data;
  };
  const std::vector<double> ahead = moved(step);
  const std::vector<double> behind = moved(-step);
  double expected = 0;
  double squares = 0;
  for (std::size_t i = 0; i < ahead.size(); ++i) {
    const double term = weights.data[i] * (ahead[i] - behind[i]) / (2 * step);
    expected += term;
    squares += term * term;
  }
  double actual = 0;
  for (std::int64_t i = 0; i < gradient.elements(); ++i) {
    actual += gradient.at(i) * direction.data[i];
  }
  if (std::abs(actual - expected) <= tolerance * std::max(std::sqrt(squares), 0.1)) {
    return AssertionSuccess();
  }
  return AssertionFailure() << "along operand " << wanted << " the slope is " << actual << ", not "
                            << expected;
}

using Op = ::testing::TestWithParam<Subject>;

TEST_P(Op, GivesTheValuesOfTheReference) {
  const Strategy strategy = make_strategy(GetParam().strategy);
  const Case& op = *GetParam().op;
  for (const Trial& trial : op.trials) {
    SCOPED_TRACE(describe(op, trial));
    const std::vector<Values> operands = make_operands(trial);
    const Function step = strategy.function([&](const Tensors& inputs) -> Tensors {
      return {{"y", trial.op(first_of(inputs, operands.size()))}};
    });
    EXPECT_TRUE(matches(step(as_inputs(operands))["y"], trial.reference(operands), op));
  }
}

using DifferentiableOp = Op;

TEST_P(DifferentiableOp, HasTheGradientOfFiniteDifferences) {
  const Strategy strategy = make_strategy(GetParam().strategy);
  const Case& op = *GetParam().op;
  for (const Trial& trial : op.trials) {
    if (!has_gradient(trial)) continue;
    SCOPED_TRACE(describe(op, trial));
    const std::vector<Values> operands = make_operands(trial);
    const Values weights = signs_and_sizes(trial.reference(operands).shape, 99);
    Arrays inputs = as_inputs(operands);
    inputs.set("weights", weights.to_array());
    const Arrays gradients = strategy.function([&](const Tensors& tensors) {
      const Operands x = first_of(tensors, operands.size());
      const Tensor loss = sum(trial.op(x) * tensors["weights"]);
      Tensors results;
      for (std::size_t i = 0; i < x.size(); ++i) {
        if (x[i].dtype() == f32) results.set(std::to_string(i), gradient(loss, x[i]));
      }
      return results;
    })(inputs);
    for (const auto& [name, value] : gradients) {
      EXPECT_TRUE(has_slope(value, trial, operands, std::stoul(name), weights));
    }
  }
}

std::vector<Subject> subjects(bool differentiable) {
  std::vector<Subject> result;
  for (const std::string& strategy : strategy_names()) {
    for (const Case& op : all_cases()) {
      if (!differentiable || std::ranges::any_of(op.trials, has_gradient)) {
        result.push_back({strategy, &op});
      }
    }
  }
  return result;
}

INSTANTIATE_TEST_SUITE_P(, Op, ::testing::ValuesIn(subjects(false)),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, DifferentiableOp, ::testing::ValuesIn(subjects(true)),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace lockstep::conformance
