#pragma once

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "lockstep/strategy.hpp"
#include "support/testing.hpp"

namespace lockstep::test {

/// The strategies that a suite runs on. LOCKSTEP_TEST_STRATEGIES, with commas between the names,
/// replaces the usual ones.
inline std::vector<std::string> strategy_names(std::vector<std::string> usual = {
                                                   "cpu", "cpu:3", "xla-cpu:1", "xla-cpu:8"}) {
  // Without XLA, the tests in tests/xla say that it is missing.
  std::erase_if(
      usual, [](const std::string& name) { return !LOCKSTEP_HAS_XLA && name.starts_with("xla"); });
  const char* chosen = std::getenv("LOCKSTEP_TEST_STRATEGIES");
  if (chosen == nullptr || *chosen == '\0') return usual;
  std::vector<std::string> names;
  std::istringstream list(chosen);
  for (std::string name; std::getline(list >> std::ws, name, ',');) names.push_back(name);
  return names;
}

/// Three threads, on any machine, so that work is shared out unevenly; or LOCKSTEP_TEST_CORES.
/// A GPU is asked to repeat its bits, and to leave room for other tests.
inline Strategy make_strategy(const std::string& name) {
  const char* cores = std::getenv("LOCKSTEP_TEST_CORES");
  return Strategy(name, {.threads = cores != nullptr ? std::atoi(cores) : 3,
                         .deterministic = true,
                         .preallocate = false});
}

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

}  // namespace lockstep::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare.
/// Declares a suite of TEST_P that run once for each strategy: of those listed, if any are.
#define LOCKSTEP_ON_EACH_STRATEGY(Suite, ...)                                                    \
  using Suite = test::OnEachStrategy;                                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                              \
                           ::testing::ValuesIn(test::strategy_names(__VA_OPT__({__VA_ARGS__}))), \
                           [](const auto& each) { return test::identifier(each.param); })
// NOLINTEND(bugprone-macro-parentheses)
