#pragma once

#include "lockstep/recipes.hpp"

// What the options `strategy` and `precision` mean. No other file knows a precision's name.
namespace lockstep::recipes {

inline constexpr std::string_view strategy_names = "cpu, cpu:N, mpi, xla-cpu:N, gpu, tpu or auto";

/// Fails unless a strategy's name is well formed. It opens no device.
void check_strategy_name(const std::string& name);

/// What the option `precision` takes.
std::vector<std::string> precision_names();

/// A run's precision, by the option's names. The two differ where a strategy lacks bf16.
struct Precision {
  std::string requested;
  std::string actual;
};

Precision precision_of(const Strategy& strategy);

/// Fails unless an unfinished run that began with the precision `then` may go on with `now`.
/// `work` is such as "the run in runs/a".
void require_resumable(const std::string& work, const Precision& then, const Precision& now);

}  // namespace lockstep::recipes
