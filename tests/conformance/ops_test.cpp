// Runs each case of the table on each strategy.
#include <cmath>

#include "conformance/cases.hpp"
#include "lockstep/random.hpp"
#include "lockstep/variable.hpp"
#include "support/strategies.hpp"

namespace lockstep::conformance {
namespace {

using test::identifier;
using test::make_strategy;
using test::strategy_names;
using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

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

/// A step of a trial's own, with its inputs and results as lists.
struct Job {
  const Trial* trial;
  std::vector<Values> inputs;
  std::function<std::vector<Tensor>(const Operands&)> body;
  std::vector<Array> results{};
};

void run_in_one_step(const Strategy& strategy, std::span<Job> jobs) {
  Arrays inputs;
  for (const Job& job : jobs) {
    for (const Values& each : job.inputs)
      inputs.set(std::to_string(inputs.size()), each.to_array());
  }
  std::vector<Job*> owners;
  const Arrays results = strategy.function([&](const Tensors& tensors) {
    Tensors outputs;
    auto next = tensors.begin();
    for (Job& job : jobs) {
      Operands operands;
      while (operands.size() < job.inputs.size()) operands.push_back((next++)->second);
      for (const Tensor& output : job.body(operands)) {
        outputs.set(std::to_string(outputs.size()), output);
        owners.push_back(&job);
      }
    }
    return outputs;
  })(inputs);
  for (const auto& [name, value] : results) owners[std::stoul(name)]->results.push_back(value);
}

/// XLA takes long over each program, however small, so there the jobs share one.
void run(const std::string& name, std::vector<Job>& jobs) {
  const Strategy strategy = make_strategy(name);
  if (!name.starts_with("cpu") && name != "mpi") return run_in_one_step(strategy, jobs);
  for (Job& job : jobs) run_in_one_step(strategy, {&job, 1});
}

using Op = ::testing::TestWithParam<Subject>;

TEST_P(Op, GivesTheValuesOfTheReference) {
  const Case& op = *GetParam().op;
  std::vector<Job> jobs;
  jobs.reserve(op.trials.size());
  for (const Trial& trial : op.trials) {
    jobs.push_back({&trial, make_operands(trial),
                    [&](const Operands& x) { return std::vector{trial.op(x)}; }});
  }
  run(GetParam().strategy, jobs);
  for (const auto& [trial, operands, body, results] : jobs) {
    EXPECT_TRUE(matches(results[0], trial->reference(operands), op)) << describe(op, *trial);
  }
}

using DifferentiableOp = Op;

TEST_P(DifferentiableOp, HasTheGradientOfFiniteDifferences) {
  const Case& op = *GetParam().op;
  std::vector<Job> jobs;
  for (const Trial& trial : op.trials) {
    if (!has_gradient(trial)) continue;
    // The last input holds the weights of the op's elements in the loss.
    std::vector<Values> inputs = make_operands(trial);
    inputs.push_back(signs_and_sizes(trial.reference(inputs).shape, 99));
    const auto gradients = [&](const Operands& all) {
      const Operands x(all.begin(), all.end() - 1);
      const Tensor loss = sum(trial.op(x) * all.back());
      std::vector<Tensor> results;
      for (const Tensor& each : x) {
        if (each.dtype() == f32) results.push_back(gradient(loss, each));
      }
      return results;
    };
    jobs.push_back({&trial, inputs, gradients});
  }
  run(GetParam().strategy, jobs);
  for (const auto& [trial, inputs, body, results] : jobs) {
    const std::vector<Values> operands(inputs.begin(), inputs.end() - 1);
    auto result = results.begin();
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].dtype != f32) continue;
      EXPECT_TRUE(has_slope(*result++, *trial, operands, i, inputs.back())) << describe(op, *trial);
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
