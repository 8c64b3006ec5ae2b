#include <cmath>

#include "lockstep/ops.hpp"
#include "support/strategies.hpp"

namespace lockstep::conformance {
namespace {

LOCKSTEP_ON_EACH_STRATEGY(Erf, "cpu", "xla-cpu:1");

TEST_P(Erf, ItIsWithinAFewUnitsInTheLastPlaceAndNeverPastOne) {
  std::vector<float> points;
  for (int i = -50'000; i <= 50'000; ++i) points.push_back(static_cast<float>(i) * 1e-4F);
  for (int i = 0; i < 1000; ++i) points.push_back(std::exp2(static_cast<float>(i) * -0.1F));
  const Array y = eval([](const Tensor& x) { return erf(x); }, Array({std::ssize(points)}, points));
  double worst = 0;
  for (std::int64_t i = 0; i < y.elements(); ++i) {
    ASSERT_LE(std::abs(y.at(i)), 1) << "at " << points[i];
    const double exact = std::erf(static_cast<double>(points[i]));
    int exponent = 0;
    std::frexp(exact, &exponent);
    worst = std::max(worst, std::abs(y.at(i) - exact) / std::ldexp(1, exponent - 24));
  }
  EXPECT_LE(worst, GetParam().starts_with("xla") ? 6 : 1.5);
}

}  // namespace
}  // namespace lockstep::conformance
