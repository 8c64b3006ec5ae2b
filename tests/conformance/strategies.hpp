#pragma once

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "lockstep/strategy.hpp"
#include "support/testing.hpp"

namespace lockstep::conformance {

/// The strategies that the suite runs on. LOCKSTEP_TEST_STRATEGIES, with commas between the names,
/// replaces them.
inline std::vector<std::string> strategy_names() {
  const char* chosen = std::getenv("LOCKSTEP_TEST_STRATEGIES");
  if (chosen == nullptr || *chosen == '\0') return {"cpu"};
  std::vector<std::string> names;
  std::istringstream list(chosen);
  for (std::string name; std::getline(list >> std::ws, name, ',');) names.push_back(name);
  return names;
}

/// Three threads, on any machine, so that work is shared out unevenly.
inline Strategy make_strategy(const std::string& name) { return Strategy(name, {.threads = 3}); }

/// "xla_cpu_8" for "xla-cpu:8", since a test's name is an identifier.
inline std::string identifier(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

/// A test whose `eval` calls and variables are on the strategy that it is given.
class OnEachStrategy : public ::testing::TestWithParam<std::string> {
 protected:
  const Strategy strategy = make_strategy(GetParam());

 private:
  const Scope scope_ = strategy.scope();
};

}  // namespace lockstep::conformance

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
/// Declares a suite of TEST_P that run once for each strategy.
#define LOCKSTEP_ON_EACH_STRATEGY(Suite)                                   \
  using Suite = OnEachStrategy;                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(strategy_names()), \
                           [](const auto& test) { return identifier(test.param); })
// NOLINTEND(bugprone-macro-parentheses)
